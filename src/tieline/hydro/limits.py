"""Sizes beyond which hydrothermal input is refused. docs/limits.md lists them."""

MAX_CASE_BYTES = 20_000_000
MAX_POLICY_BYTES = 2_000_000_000
MAX_STAGES = 1200
MAX_NODES = 2000  # areas, and reservoirs
MAX_ELEMENTS = 20_000  # thermal blocks, and links
MAX_SCENARIOS = 10_000  # or years of history
MAX_SAMPLES = 100_000
MAX_SAMPLED_STAGES = 25_000_000  # samples × stages
MAX_ITERATIONS = 100_000
MAX_CUTS_PER_STAGE = 100_000
MAX_CUT_TERM = 1e24  # an intercept or a coefficient
MAX_MAGNITUDE = 1e12  # of any number in a case
MAX_PROBES = 100_000  # stage simulations in one blind call
MAX_ANALYST_RUNS = 100
