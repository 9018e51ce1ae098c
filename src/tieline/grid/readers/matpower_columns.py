"""MATPOWER's names for the columns of its tables, in the order of the columns."""


def _names(text: str) -> list[str]:
    return text.split()


BUS = _names("BUS_I BUS_TYPE PD QD GS BS BUS_AREA VM VA BASE_KV ZONE VMAX VMIN")
GEN = _names("GEN_BUS PG QG QMAX QMIN VG MBASE GEN_STATUS PMAX PMIN")
GEN_CURVE = _names("PC1 PC2 QC1MIN QC1MAX QC2MIN QC2MAX")
BRANCH = _names("F_BUS T_BUS BR_R BR_X BR_B RATE_A RATE_B RATE_C TAP SHIFT BR_STATUS")
BRANCH_ANGLES = _names("ANGMIN ANGMAX")
BRANCH_FLOWS = _names("PF QF PT QT")
DCLINE = _names(
    "F_BUS T_BUS BR_STATUS PF PT QF QT VF VT PMIN PMAX QMINF QMAXF QMINT QMAXT LOSS0 LOSS1"
)
COST = _names("MODEL STARTUP SHUTDOWN NCOST COST")
PIECEWISE, POLYNOMIAL = 1, 2


def _numbered(names: list[str], first: int = 1) -> dict[str, int]:
    return {name: number for number, name in enumerate(names, first)}


# What each of MATPOWER's index functions returns, in the order of its outputs.
INDEX_FUNCTIONS = {
    "idx_bus": _numbered(_names("PQ PV REF NONE"))
    | _numbered(BUS + _names("LAM_P LAM_Q MU_VMAX MU_VMIN")),
    "idx_gen": _numbered(GEN)
    | _numbered(_names("MU_PMAX MU_PMIN MU_QMAX MU_QMIN"), 22)
    | _numbered(GEN_CURVE + _names("RAMP_AGC RAMP_10 RAMP_30 RAMP_Q APF"), 11),
    "idx_brch": _numbered(BRANCH)
    | _numbered(BRANCH_FLOWS + _names("MU_SF MU_ST"), 14)
    | _numbered(BRANCH_ANGLES, 12)
    | _numbered(_names("MU_ANGMIN MU_ANGMAX"), 20),
    "idx_cost": {"PW_LINEAR": PIECEWISE, "POLYNOMIAL": POLYNOMIAL} | _numbered(COST),
}
