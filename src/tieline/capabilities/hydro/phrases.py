"""Parts of phrasings that the hydrothermal capabilities share."""

SDDP = "(sddp | stochastic dual dynamic programming)"
HYDRO = "(hydro | hydrothermal | hydro thermal)"

STAGES = "[and | over | with | using] {stages} (stages | months)"
SAMPLES = (
    "[and | over | with | using] {samples} [fresh | random | sampled] (samples | paths | scenarios)"
)
TRAINING = (
    STAGES,
    "[and | with | using | after] {iterations} iterations",
    "[and | with | using | under] (par | autoregressive | persistent) {inflows=par} [inflows]"
    " [model]",
    "[and | with | using | under] independent {inflows=independent} [inflows] [model]",
    "[and | with | using] {post_study_years} (post study | extra) years",
    "[and | with | using] {post_study_years} (years post study | year post study)",
)
WHEN = ("[end | during] {month} [{year}]", "(in! | for! | during) {year}")
