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
    "q_limits": "[generator] (reactive [power] | q | var | mvar) [-] limit",
    "no_q_limits": "(without | with no | no | ignore | ignoring) <q_limits>",
    "opf": "[ac [-]] (opf | optimal (power | load) [-] flow) | acopf"
    " | (optimal | economic | cheapest | least [-] cost) [generation] dispatch",
    "bus": "bus [number | #] {bus}",
}
