"""Moisture on a dry basis (g of water for each g of dry matter), on a wet basis, and as a ratio."""

from dataclasses import dataclass


def dry_basis(wet_pct: float) -> float:
    """
    >>> round(dry_basis(15), 3)
    0.176
    """
    return wet_pct / (100 - wet_pct)


def wet_basis_pct(moisture_db: float) -> float:
    return 100 * moisture_db / (1 + moisture_db)


@dataclass(frozen=True)
class Basis:
    """MR = (M - Me) / (M0 - Me)."""

    initial_db: float
    equilibrium_db: float = 0.0

    def ratio(self, moisture_db: float) -> float:
        return (moisture_db - self.equilibrium_db) / (self.initial_db - self.equilibrium_db)

    def moisture_db(self, ratio: float) -> float:
        return self.equilibrium_db + ratio * (self.initial_db - self.equilibrium_db)
