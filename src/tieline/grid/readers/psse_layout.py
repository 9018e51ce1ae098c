"""The sections of a PSS/E RAW file and the fields of their records, by revision.

A layout lists fields in order, up to the last one in use. "NAME=x" has the default x, a bare
name is required, and "-" is a field that no study here depends on.
"""

REVISIONS = (32, 33, 34, 35)

# Each section, with the words by which the comment that closes it may call it.
SECTIONS = {
    "bus": "BUS",
    "load": "LOAD",
    "fixed shunt": "FIXED (BUS )?SHUNT",
    "generator": "GENERATOR",
    "branch": "(NON-TRANSFORMER )?BRANCH",
    "switching device": "SYSTEM SWITCHING",
    "transformer": "TRANSFORMER DATA",
    "area": "AREA",
    "two-terminal DC line": "TWO-TERMINAL",
    "VSC DC line": "VSC|VOLTAGE SOURCE",
    "impedance correction": "(TRANSFORMER )?IMPEDANCE CORRECTION",
    "multi-terminal DC line": "MULTI-TERMINAL",
    "multi-section line": "MULTI-SECTION",
    "zone": "ZONE",
    "transfer": "INTER-AREA",
    "owner": "OWNER",
    "FACTS device": "FACTS",
    "switched shunt": "SWITCHED SHUNT",
    "GNE device": "GNE",
    "induction machine": "INDUCTION",
    "substation": "SUBSTATION",
}
SINCE_34 = ("switching device", "substation")


def layouts(revision: int) -> dict[str, str]:
    """A default of nan stands for one that depends on other data."""
    is_34, is_35 = revision >= 34, revision >= 35
    rates = "RATEA=0 RATEB=0 RATEC=0" + " -" * 9 * is_34
    return {
        "header": "IC=0 SBASE=100 REV=0",
        "bus": "I NAME= BASKV=0 IDE=1 AREA=1 ZONE=1 - VM=1 VA=0 "
        "NVHI=1.1 NVLO=0.9 EVHI=nan EVLO=nan",
        "load": "I - STAT=1 - - PL=0 QL=0 IP=0 IQ=0 YP=0 YQ=0 - - - DGENP=0 DGENQ=0 DGENM=0",
        "fixed shunt": "I - STAT=1 GL=0 BL=0",
        "generator": f"I ID=1 PG=0 QG=0 QT=9999 QB=-9999 VS=1 IREG=0 {'-' * is_35} - - - - - - "
        f"STAT=1 - PT=9999 PB=-9999 {'-' * is_35} - - - - - - - - WMOD=0 WPF=1",
        "branch": f"I J CKT=1 R=0 X B=0 {'-' * is_34} {rates} GI=0 BI=0 GJ=0 BJ=0 STAT=1",
        "switching device": f"I J CKT=1 X=0.0001 {rates} STAT=1",
        "transformer": "I J K=0 CKT=1 CW=1 CZ=1 CM=1 MAG1=0 MAG2=0 - NAME= STAT=1 "
        "- - - - - - - - - ZCOD=0",
        "impedance": "R12=0 X12 SBASE12=0 R23=0 X23=nan SBASE23=0 R31=0 X31=nan SBASE31=0 "
        "VMSTAR=1 ANSTAR=0",
        "winding": f"WINDV=0 NOMV=0 ANG=0 {rates} COD=0 - {'-' * is_35} - - - - - TAB=0",
        "area": "I ISW=0",
        "two-terminal DC line": "NAME= MODE=0",
        "VSC DC line": "NAME= MODE=1",
        "multi-terminal DC line": "NAME= NCONV NDCBS NDCLN MODE=0",
        "converter": "I",
        "FACTS device": "NAME= I J=0 MODE=1",
        "switched shunt": f"I {'-' * is_35} MODSW=1 - STAT=1 - - - {'-' * is_35} - - BINIT=0",
        "induction machine": "I NAME=1 MODE=1",
    }
