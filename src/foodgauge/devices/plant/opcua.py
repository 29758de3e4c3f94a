"""An OPC UA server that shows the oldest result until the client acknowledges it. `docs/plant.md` has the nodes."""

import asyncio
import json
import logging
from typing import Any

from foodgauge.core.extras import library
from foodgauge.devices.plant.base import Feed, number_in
from foodgauge.devices.plant.served import PlantServer, ServerSettings

NAMESPACE = "urn:foodgauge"


class OpcUaServer(PlantServer):
    PORT = 4840

    def __init__(self, settings: ServerSettings) -> None:
        self._asyncua = library("asyncua", "plant", "[opcua]")
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)
        self._nodes, self._shown = dict[str, Any](), dict[str, object]()
        super().__init__("opcua", settings)

    async def _listen(self, host: str, port: int) -> None:
        ua = self._asyncua.ua
        self._server = server = self._asyncua.Server()
        await server.init()
        server.set_endpoint(f"opc.tcp://{host}:{port}/")
        server.set_server_name("foodgauge")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.AnonymousIdentityToken])  # by default, the name "admin" would get every right
        self._space = await server.register_namespace(NAMESPACE)
        self._folder = await server.nodes.objects.add_object(ua.NodeId("Line", self._space), f"{self._space}:Line")
        await self._show({"Acknowledge": 0})
        await self._nodes["Acknowledge"].set_writable()
        await server.start()

    def start(self, feed: Feed) -> None:
        async def begin() -> None:
            await self._refresh(feed)
            self._task = asyncio.create_task(self._follow(feed))

        self._await(begin())

    async def _follow(self, feed: Feed) -> None:
        try:
            while True:
                await asyncio.sleep(0.01)
                await self._refresh(feed)
        finally:
            self.problem = "The OPC UA server has stopped."

    async def _refresh(self, feed: Feed) -> None:
        if (number := await self._nodes["Acknowledge"].read_value()) and number == self._shown.get("Id"):
            feed.outbox.acknowledge(number)
        status, (row,) = feed.status(), feed.outbox.first(1) or [{}]
        values: dict[str, object] = {"Heartbeat": status.heartbeat, "Judging": status.judging}
        values |= {"OnFault": status.on_fault, "Alarms": ";".join(status.alarms)}
        values |= {"Items": status.items, "Waiting": feed.outbox.count}
        values |= {"Class": str(row.get("class") or ""), "Reject": bool(row.get("reject"))}
        values |= {f"Values.{column}": number_in(row, column) for column in feed.columns}
        # The id comes last, so that a client which sees a new one finds the rest in place.
        values["Json"] = json.dumps({"run": feed.run_id, **row}) if row else ""
        await self._show(values | {"Id": row.get("id", 0)})

    async def _show(self, values: dict[str, object]) -> None:
        ua = self._asyncua.ua
        kinds = {bool: "Boolean", int: "UInt32", float: "Double", str: "String"}
        for name, value in values.items():
            variant = ua.Variant(value, ua.VariantType[kinds[type(value)]])
            if name not in self._nodes:
                names = ua.NodeId(name, self._space), ua.QualifiedName(name, self._space)
                self._nodes[name] = await self._folder.add_variable(*names, variant)
            elif value is not self._shown[name] and value != self._shown[name]:
                await self._nodes[name].write_value(variant)
            self._shown[name] = value

    async def _stop(self) -> None:
        await self._server.stop()
