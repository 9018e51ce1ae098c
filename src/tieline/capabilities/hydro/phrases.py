"""Parts of phrasings that the hydrothermal capabilities share."""

SDDP = "(sddp | stochastic dual dynamic programming)"
HYDRO = "(hydro | hydrothermal | hydro thermal)"
WHAT_IF = "[[happens] if | suppose | assume | assuming]"
UP = "(increase | rise | rose | go up | up | higher | more | wetter)"
DOWN = "(decrease | lower | cut | fall | fell | drop | go down | down | less | drier)"
WERE = "[were | was | gets | becomes | goes]"

STAGES = "[over | with | using] {stages} (stages | months)"
SAMPLES = "[over | with | using] {samples} [fresh | random | sampled] (samples | paths | scenarios)"
TRAINING = (
    STAGES,
    "[with | using | after] {iterations} iterations",
    "[with | using | under] (par | autoregressive | persistent) {inflows=par} [inflows] [model]",
    "[with | using | under] independent {inflows=independent} [inflows] [model]",
    "[with | using] {post_study_years} (post study | extra) years",
    "[with | using] {post_study_years} (years post study | year post study)",
)
WHEN = ("[end | during] {month} [{year}]", "(in! | for! | during) {year}")
