"""The links over which results reach a plant.

Other packages may import `Mqtt`, `ModbusServer` and `OpcUaServer`, their settings, `MOST_COLUMNS`, and the names in
`base`.
"""
