"""Parts of phrasings that the hydrothermal capabilities share."""

SDDP = "(sddp | stochastic dual dynamic programming)"
HYDRO = "(hydro | hydrothermal | hydro thermal)"

STAGES = (
    "[and | over | with | using] {stages} (stages | months) [horizon]"
    " | [over] (one {stages=12} | two {stages=24}) year [horizon]"
)
SAMPLES = (
    "[and | over | with | using] {samples} [fresh | random | sampled | synthetic | out sample]"
    " [inflow] (samples | paths | scenarios | series)"
)
# The table's own paths are what a policy is run on by default.
HISTORY = (
    "[over | with | using] (historical | table) [inflow] (series | scenarios | paths"
    " | inflows | record)"
)
MYOPIC = (
    "(myopic | (use | using) water first [and ignore future]) [policy | operation"
    " | dispatch | baseline | rule | strategy]"
)
MONTHLY = "(by | per | each | every) month | month by month | monthly | over time"
TRAINING = (
    STAGES,
    "[and | with | using | after] {iterations} iterations",
    "[and | with | using | use | under] (par [p] | autoregressive | persistent) {inflows=par}"
    " [inflows]"
    " [model] [(instead | rather than) independent [one | inflows]]",
    "[and | with | using | under] independent {inflows=independent} [inflows] [model]",
    "[and | with | using] {post_study_years} (post study | extra) years",
    "[and | with | using] {post_study_years} (years post study | year post study)",
)
WHEN = ("[end | during] {month} [{year}]", "(in! | for! | during) {year}")
