"""The words that all phrasings share. docs/extending.md explains the syntax."""

# Words that change no meaning: a request may have them anywhere.
FILLERS = frozenset(
    """
    , a an the this that these those it its my our me us please kindly now just also again
    of for at on in is are be what what's whats which where show tell give list display print
    get find see current currently there here network system grid ok okay thanks hi hello
    """.split()  # noqa: SIM905
)

# Turns of politeness. Their words are no fillers by themselves: "can I open it" is a question.
COURTESIES = (
    "can you",
    "could you",
    "would you",
    "will you",
    "i want to",
    "i need to",
    "i would like to",
    "i'd like to",
    "i want",
    "i need",
    "i would like",
    "i'd like",
    "let's",
    "lets",
    "let us",
    "let me",
    "go ahead and",
    "thank you",
)

# What stands between two steps of a request.
CONNECTORS = frozenset({",", ";", ".", "?", "!", "and", "then", "next", "afterwards", "finally"})

# The word on the left stands for those on the right, in requests and phrasings alike.
# Plurals need no entry.
SYNONYMS = {
    "bus": "busbar node busses",
    "line": "branch",
    "transformer": "trafo xfmr",
    "circuit": "ckt cct",
    "generator": "gen machine",
    "load": "demand",
    "increase": "raise increased increasing raising raised grow bump boost",
    "decrease": "reduce decreased decreasing reducing reduced",
    "remove": "removing removed disconnect disconnecting disconnected",
    "trip": "tripping tripped",
    "lose": "losing",
    "run": "perform execute running rerun",
    "calculate": "compute",
    "analyze": "analyse",
    "optimize": "optimise",
    "summarize": "summarise",
    "evaluate": "assess estimate",
    "maximum": "max",
    "minimum": "min",
    "n-1": "n1",
    "%": "percent pct",
    "mw": "megawatt",
    "mvar": "mvars megavar",
    "pu": "p.u",
    "versus": "vs",
    "and": "&",
}

# `<name>` in a phrasing.
PARTS = {
    "run": "run | do | calculate | solve | carry out | conduct | start",
    "pair": "[between | from | connecting] [bus] {from_bus} (- | to | and | /) [bus] {to_bus}",
    "circuit": "circuit [id | number | #] {circuit} | # {circuit}",
    "branch": "[transmission] (line | transformer | circuit) <pair> [<circuit>]"
    " | <circuit> [line | transformer] <pair> | <pair> [line | transformer] [<circuit>]",
    "generator": "(generator | unit | plant) bus {bus} [(unit | id) {unit}]"
    " | (generator | unit) {unit} bus {bus} | bus {bus} (generator | unit [{unit}])"
    " | (generator | unit) at! {bus}",
    "condition": "{column} ((above | over | > | greater than | more than) {test=>}"
    " | (below | under | < | less than) {test=<} | (= | is! | equals) {test==}) {value}",
    "element": "<branch> | <generator>",
    "outages": "contingency | contingencies | outage | failure",
    "worst": "worst | [most] (critical | severe | dangerous | serious | important)",
    "loss": "[sudden] (outage | loss | contingency | failure | lose | trip of!)",
    "fails": "trip | fail | lost | (go | goes | went) (out | down | offline) | trip out",
    "outage": "[<loss>] <element> [outage | contingency]",
    "ranked": "(worst | top | most critical) (<outages> | one) {rank=1}"
    " | [<outages>] (rank | ranked | number | #) {rank}",
    "choice": "<outage> | <ranked> | (contingency | outage) {name}",
    "q_limits": "[generator] (reactive [power] | q | var | mvar) limit",
    "no_q_limits": "(without | with no | no | ignore | ignoring) <q_limits>",
    "opf": "[ac [-]] (opf | optimal (power | load) [-] flow) | acopf"
    " | (optimal | economic | cheapest | least [-] cost) [generation] dispatch",
    "bus": "bus [number | #] {bus}",
    "set": "set | setting | change | changing | put | adjust | modify | update | move | bring"
    " | make"
    " | increase | decrease | lower | lowering | drop | cut | lift",
    "raise": "increase | lift | up",
    "lower": "decrease | lower | lowering | cut | cutting | drop | dropping | trim | curtail",
    "rises": "[<is>] (increase | rise | rose | grew | (go | goes | went) up | up)",
    "falls": "[<is>] (decrease | lowered | cut | fall | fell | drop | dropped"
    " | (go | goes | went) down | down)",
    "is": "is | was | were | becomes | (go | goes | went) to | [is] set to | =",
    "add": "add | adding | added | install | installing | installed | build | building | built"
    " | put | connect | connecting",
    "switch_off": "remove | disable | (take | taking | took | switch | switching | turn) (out"
    " | off)",
    "switch_on": "restore | restoring | reconnect | enable | return | energize | energise"
    " | (put | bring) back | (switch | turn) [back] (in! | on!)",
    "out": "out [service] | off [line] | offline | from service",
    "in": "back [in | into | to | on] [service | line] | (in! | into | to) service | online | on!",
    # What makes an edit a trial, which leaves the study's network as it is.
    "trial": "([[would] happen [to <figure>]] [-] if | suppose | assume | imagine | try | test"
    " | [evaluate | calculate | analyze | check | study | quantify] [would be] [economic | cost]"
    " (impact | effect | cost | benefit | value | saving) [on <figure>] [if | when | from]"
    " | [how much] (would | does | do | will | could) [i | we] (cost | save | gain) [if | by"
    " | to | from]"
    " | how [much] (would | does | do | will) <figure> change (if | when))"
    " {keep=false} [i | we | you] [were to]",
    "figure": "[total | generation | operating] (cost | loss | dispatch | price | voltage)",
    "outcome": "[and | then] (re - solve | resolve | re solve | solve again!)"
    " | [and] (before and after | compare [cost | results])"
    " | [and] compare (with | to) (previous | last) [solution | result | one]"
    " | [? | and] ([economic | cost] (impact | effect) | [would] happen [to <figure>]"
    " | how [much] (would | does) cost change)",
    "for_how_long": "(temporarily | without (keeping | saving | changing) [case]"
    " | [but] (don't | do not) keep) {keep=false} | and (keep | leave) [change | open | out]"
    " {keep=true} | permanently {keep=true}",
}
