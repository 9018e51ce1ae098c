"""The words that all phrasings share. docs/extending.md explains the syntax."""

import re
from collections.abc import Sequence

# Words that change no meaning: a request may have them anywhere.
FILLERS = frozenset(
    """
    , a an the this that these those it its my our me us please pls plz kindly now just also again
    of for at on in is are be what whats which where show tell give list
    display print get find see current currently there here network system grid ok okay alright
    thanks thx cheers hi hello hey sorry great good fine actually really quick quickly exactly
    first today well so oh yes yeah dear cool perfect nice
    oops whoops hmm curious asap simply morning your their
    """.split()  # noqa: SIM905
)

# Words that a request may have anywhere, but which count where a phrasing has them.
MODIFIERS = frozenset(
    """
    value case model overall present latest resulting new actual full complete plain simple
    standard basic regular ordinary usual roughly approximately entire whole existing
    """.split()  # noqa: SIM905
)

# Words that a question or a trial may have anywhere, and an edit may not: "do we open it".
QUESTION_FILLERS = frozenset(
    """
    do does did would will was were been being has have had got i we you i'm we're we've any some
    how much many about whether still check calculate evaluate identify determine run look
    know result
    """.split()  # noqa: SIM905
)

# Turns of speech that change no meaning. Their words alone do: "can I open it" is a question.
COURTESIES = re.split(
    r"\s*\|\s*",
    """can you | could you | would you | will you | would you mind | can i get | can i see
    | can i have | could i get | could i see | can we see | can we get | i want to | i need to
    | i would like to | i'd like to | i want | i need | i would like | i'd like | we need to
    | we want to | we'd like to | i want to know | i need to know | i'd like to know
    | i would like to know | i'd like you to | i want you to | i need you to | do you know
    | let me know | remind me | i wonder | i'm wondering | i was wondering | i'm curious
    | out of curiosity | out of interest | quick question | by the way | let's | lets | let us
    | let me | go ahead and | thank you | many thanks | good morning | good afternoon
    | good evening | right now | at the moment | as it stands | look like | looks like
    | when you get a chance | if you can | if possible | for me | take a look at
    | take a closer look at | have a look at
    | hi there | hello there | hey there | help me | i'm interested in
    | i'd love to | we need | we want | we'd like | any idea | any chance you could | go ahead
    | i lost track | one more thing | one more time | once more | as usual
    | thanks in advance | thanks a lot | in that case | to start with | first of all | for now
    | as things stand | do me a favor and | do me a favour and
    | would be enough | would be great | would be nice | is enough | if you don't mind
    | fyi | btw | my mistake | my bad""",
)

# The words on the left stand for each run of words on the right, in requests.
REWORDINGS = {
    "with": "w /",
    "without": "w / o | with out",
    "between": "b / w",
    "is": "is there | are there | there is | there are",
    "separately": "as a separate case | in a separate case | as another case",
    "then": "after that | after which | once done | once that is done | when done",
    "and": "as well as | along with | together with",
    "run": "re - run | re run",
    "solve": "re - solve | re solve",
    "optimize": "re - optimize",
    "dispatch": "generation schedule",
    "redispatch": "re - dispatch | re dispatch",
    "calculate": "work out | figure out | find out | re - calculate",
    "check": "double - check | double check | look up | look at | look into",
    "validate": "sanity check | sanity - check | health check",
    "survive": "ride through | ride out | cope with | live with",
    "why": "i don't get why | i don't understand why | i do not understand why",
    "explain": "walk me through",
    "versus": "compared to | compared with | relative to | as opposed to | vs .",
    "everywhere": "across the board | system - wide | system wide | across the system"
    " | across the network | across the grid | throughout the system | across all buses",
    "line": "power line | overhead line | tie line | tie - line",
    "generator": "generating unit | generation unit | power plant | power station"
    " | synchronous condenser",
    "out": "out - of - service | on outage | o / s",
    "setpoint": "set point | set - point",
    "opf": "optimal power flow | optimal load flow | optimal power - flow | optimal powerflow"
    " | optimum power flow",
    "halve": "cut in half",
    "undo": "ctrl - z | ctrl + z | ctrl z",
    "rerate": "re - rate",
    "n-1": "n minus 1 | n minus one",
}

# Words that are a slip of the finger from a known one, and mean something else.
NEVER_CORRECTED = frozenset(
    "rest never later plan fault faults state stop wind older order there these those three "  # noqa: SIM905
    "short phase await avoid unless until except".split()
)

# What stands between two steps of a request.
CONNECTORS = frozenset(
    {
        ",",
        ";",
        ".",
        "?",
        "!",
        "and",
        "then",
        "next",
        "afterwards",
        "finally",
        "separately",
        "lastly",
    }
)

# The word on the left stands for those on the right, in requests and phrasings alike.
# Plurals need no entry.
SYNONYMS = {
    "bus": "busbar node busses substation",
    "line": "branch ln",
    "transformer": "tx trafo xfmr xfrmr xformer autotransformer",
    "circuit": "ckt cct",
    "generator": "gen machine genset condenser",
    "load": "demand consumption",
    "cmo": "pld",
    "inflow": "ena streamflow hydrology",
    "area": "subsystem submarket region zone",
    "iteration": "iter",
    "capacitor": "capacitance",
    "compare": "contrast compair",
    "export": "dump",
    "everywhere": "systemwide",
    "between": "betw",
    "go": "goes going",
    "through": "thru",
    "cost": "costing",
    "solve": "resolve",
    "train": "retrain",
    "myopic": "greedy myopically greedily",
    "minimize": "minimise",
    "linearized": "linearised linear",
    "violation": "breach",
    "survive": "withstand tolerate",
    "reinforce": "reinforced reinforcing strengthen strengthened strengthening",
    "increase": "raise increased increasing raising raised grow growing bump bumping boost expand",
    "lower": "lowering lowered",
    "set": "setting",
    "fix": "fixes",
    "open": "opening",
    "add": "adding added",
    "install": "installing installed",
    "build": "building built",
    "take": "taking took",
    "put": "putting",
    "switch": "switching",
    "change": "changing",
    "cut": "cutting",
    "drop": "dropping dropped",
    "scale": "scaling scaled",
    "double": "doubling doubled",
    "uprate": "uprating uprated upgrade upgrading upgraded reconductor reconductoring",
    "derate": "derating derated",
    "plus": "+",
    "to": "-> -->",
    "decrease": "reduce decreased decreasing reducing reduced",
    "remove": "removing removed disconnect disconnecting disconnected",
    "trip": "tripping tripped",
    "lose": "losing loose loosing",
    "run": "perform execute running ran rerun repeat redo",
    "calculate": "compute calc recalculate recompute",
    "analyze": "analyse",
    "optimize": "optimise reoptimize reoptimise",
    "summarize": "summarise",
    "evaluate": "assess estimate",
    "maximum": "max",
    "minimum": "min",
    "n-1": "n1",
    "%": "percent pct",
    "mw": "megawatt",
    "mvar": "mvars megavar mvr",
    "pu": "p.u",
    "versus": "vs",
    "and": "&",
}

# `<name>` in a phrasing.
PARTS = {
    "run": "run | do | calculate | solve | carry out | conduct | start | kick off | launch",
    "pair": "[between | from | connecting | linking | joining] [bus] {from_bus} (- | to | and"
    " | /) [bus] {to_bus}",
    "circuit": "circuit [id | number | #] {circuit} | # {circuit}",
    "branch": "[transmission] (line | transformer | circuit | tie) <pair> [<circuit>]"
    " | <circuit> [line | transformer] <pair> | <pair> [line | transformer | circuit"
    " | tie] [<circuit>] | (first! {circuit=1} | second {circuit=2}) (<pair> (line"
    " | circuit) | circuit <pair>) | ((that! | this! | same) (line | transformer"
    " | circuit)) {from_bus=@} {to_bus=@} | <pair> (transformer | line) <circuit>"
    " | (line | transformer) [connect | run] from [bus] {from_bus} to [bus] {to_bus}"
    " | (t | l) <pair> [<circuit>]",
    "generator": "(generator | unit | plant) bus {bus} [(unit | id) {unit}] | (generator | unit)"
    " {unit} bus {bus} | bus {bus} (generator | plant | unit [{unit}]) | (generator"
    " | unit | plant) (at! | on!) {bus} | (generator | g) [#] {bus} | (that! | this!"
    " | same) (generator | unit | plant) {bus=@} | (generator | unit | plant)"
    " (connected to | located) bus {bus} | (generator | unit) (number | no .) {bus}"
    " | unit {bus}",
    "condition": "{column} ((above | over | > | greater than | more than) {test=>}"
    " | (below | under | < | less than) {test=<} | (= | is! | equals) {test==}) {value}",
    "element": "<branch> | <generator>",
    "outages": "contingency | outage | failure | n-1 (event | case)",
    "worst": "worst [[-] case] | [most] (critical | severe | dangerous | serious | important)"
    " | most (harmful | damaging | limiting | problematic) | riskiest | biggest",
    "loss": "[sudden | forced | unplanned] (outage | loss of! | contingency | failure | lose"
    " | trip | fault and trip)",
    "fails": "[were to | suddenly | then] (trip [out | off | offline] | fail | failed | lost"
    " | (go | goes | went | drop) (out | down | offline) [service] | (were | was"
    " | get) (lost | trip) | open on! fault [and lock out])",
    "outage": "[<loss>] <element> [outage | contingency | trip | failure]",
    "ranked": "(worst | top | most (critical | severe)) [[-] case] (<outages> | one) {rank=1}"
    " | (second {rank=2} | third {rank=3}) (worst | most (critical | severe))"
    " [<outages> | one] | [<outages>] (rank | ranked | number | #) {rank}",
    "choice": "<outage> | <ranked> | (contingency | outage) {name}",
    "q_limits": "[generator] (reactive [power] | q | var | mvar) limit",
    "no_q_limits": "(without | with no | no | ignore | ignoring | neglect | disable | (don't"
    " | do not | not | without) enforce) <q_limits> | [with] <q_limits> (off | ignore"
    " | disable | relax | not enforce)",
    "opf": "[ac [-]] opf | acopf | (optimal | optimum | economic | cheapest | (least"
    " | lowest | minimum) [-] cost) [generation | generator] dispatch",
    "secured": "[preventive] [n-1] [-] (secure | security [-] constrained"
    " | contingency [-] constrained) | preventive [n-1] | n-1 [-] constrained",
    "secure_opf": "<secured> (<opf> | [generation] dispatch | operation | operating point"
    " | redispatch) | [preventive] (scopf | sc [-] opf) | pscopf | scacopf | sced",
    "bus": "bus [number | #] {bus} | (that! | this! | same) bus {bus=@} | there! {bus=@} | b {bus}",
    "set": "set | change | put | adjust | modify | update | move | bring | make | take"
    " | increase | decrease | lower | drop | cut | lift | push | reset | fix | edit"
    " | alter",
    "raise": "increase | lift | up | push | add",
    "lower": "decrease | lower | cut | drop | trim | curtail | shave",
    "rises": "[<is>] (increase | rise | rose | grew | climb | jump | (go | goes | went) up | up)",
    "falls": "[<is>] (decrease | lower | cut | fall | fell | drop | shrink | decline | (go"
    " | goes | went) down | down)",
    "is": "is | was | were | becomes | became | (go | goes | went) to | [is | was | were]"
    " (set | change) to | =",
    "add": "add | install | build | put | connect | place | string",
    "switch_off": "remove | disable | isolate | delete | deactivate | de [-] (energize | energise)"
    " | (take | switch | turn | knock | pull) (out | off | offline)",
    "switch_on": "restore | restoring | reconnect | enable | return | energize | energise | (put"
    " | bring) back | (switch | turn) [back] (in! | on!) | reinstate | re - (enable"
    " | energize | energise | connect | close)",
    "out": "(out [service] | oos | off [line] | offline | from service)"
    " [for! (maintenance | repair)]",
    "in": "back [in | into | to | on] [service | line] | (in! | into | to) service | online"
    " | on! | back online",
    # What makes an edit a trial, which leaves the study's network as it is.
    "trial": "([[would] happen [to <figure>] | how <figure> (change | move | respond"
    " | react)] if | suppose | supposing | assume | assuming | imagine | say"
    " | pretend) {keep=if} [i | we | you] [were to] | (try [out] [with] | trying"
    " | test | hypothetically | what! about | how about | scenario [with] | [analyze"
    " | study | quantify] [economic | cost] (impact | effect | cost | benefit | value"
    " | saving | consequence) [on <figure>] [if | when | from] | (would | does | do"
    " | will | could) [i | we] (cost | save | gain | help) [if | by | to | from]"
    " | how <figure> (change | move | respond | react) (when | with) | <figure>"
    " (would | does | will) change (if | when) | worth | happen [to <figure>] (when"
    " | with)) {keep=false} [i | we | you] [were to] | how <figure> look (with | if"
    " | when) {keep=false} | ([more | extra] cost | worth) (to | if | when)"
    " {keep=false} [i | we] | [more | extra] cost {keep=false} | would <figure> (if"
    " | with | when) {keep=false} [i | we] | (can | could) (handle | accommodate"
    " | supply | serve) {keep=false} | <figure> (<rises> | <falls>) (if | when)"
    " {keep=false} [i | we] | (would | will | does) [<opf>] (solve | converge) (with"
    " | if | when) {keep=false} | [hypothetically] optimal dispatch look (with | if)"
    " {keep=false} | (worse | better) off [if | with] {keep=false}",
    "figure": "[total | generation | operating | production | expected | hourly] (cost | loss"
    " | dispatch | price | lmp | voltage | congestion | thing)",
    "outcome": "[and | then | .] (solve [again!] | run [again!] | optimize | update case)"
    " | [and] (before and after | compare [cost | results]) | [and] compare (with"
    " | to | against) (previous | last | before) [solution | result | one] | <impact>"
    " | [. | and] (whether | if) help | and (whether | if) <figure> (improve | change"
    " | drop | fall | rise)",
    "for_how_long": "<not_kept> {keep=false} | (and (keep | leave) [change | open | out | way]"
    " | permanently | for! good!) {keep=true}",
    "try_out": "(would | does | will | could | can | is! | whether | what!) {keep=false}",
    "pays": "[would | will | does] ((cost | save | gain | help | pay off) [anything | money]"
    " [per hour] | worth [anything | while] [<figure>] | worthwhile"
    " | do [to <figure>] | does | make [any] difference | (change | affect | decrease"
    " | increase | lower | lift | improve | help) <figure> [there!])",
    "at_once": "(at! | all at!) (same time | once) | together | simultaneously | as well | too"
    " | both together",
    "it": "it! {from_bus=@@} {to_bus=@@} | it! {bus=@@} {unit=@@}",
    "with_q_limits": "(with | enforce | respect | including) <q_limits> [enforce | on!]"
    " | <q_limits>"
    " (enforce | on!)",
    "impact": "[? | . | and | - | to] ([economic | cost] (impact | effect) [on <figure>]"
    " | happen [to <figure>] | <figure> (change | move) | what! change"
    " | do to <figure> | (does | would | whether | if) help | [how much] (we"
    " | i) save) | on! <figure> [and <figure>]",
    "not_kept": "[? | .] (temporarily | as if | [but] without (keeping | saving | change | apply"
    " | commit) [case | change | edit | anything] | [but | and] (don't | do not)"
    " (keep | save | apply | commit) [change | edit] | [but] [only] as (test | trial"
    " | experiment | if) | [but | and] (leave | keep) [base | original] case (as is!"
    " | unchanged | alone | untouched | intact)) | (don't"
    " | do not) change anything [but]",
    "aside": "(and | . | ?) (result | explain [why] | why) | [. | ?] steady [-] state [only]"
    " | before (i | we) (use | start) | (for! | (i | we) can send to) [(monthly"
    " | weekly | planning | programming | operation | tomorrow)+] (meeting | manager"
    " | boss | client | colleague | team | presentation | purpose)",
    "consequences": "[? | . | and | - | then] (happen | impact | effect | consequence | how bad"
    " | [post [-] (contingency | outage | fault)] (overload | overloaded [line]"
    " | violation | problem | issue | voltage [violation | problem])"
    " | anything (overload | overloaded | violate | break) | or | hold [up] | survive"
    " | ok! | safe) | (bus | line) (low voltage | overloaded)",
    "pf": "(power | load) flow | powerflow | loadflow | pf | lf",
    "hurts": "(hurt | matter | stress | worry | harm) most",
    "to": "[up | down] [from {_} [mw | mva | mvar | pu]] (to | =)",
    "unit_number": "{bus}",
    "economic_loss": "(((economic | cost) (impact | effect) | cost) <loss>"
    " | <figure> <rises> if (lose"
    " | lost)) {keep=false} {in_service=false}",
}


def edit_phrasings(commands: Sequence[str], suppositions: Sequence[str] = ()) -> list[str]:
    """A command may be made or only tried. A statement is an edit only as a supposition."""
    made, stated = " | ".join(commands), " | ".join(suppositions)
    supposed = f"({made}) | ({stated})" if suppositions else made
    ending = "[<at_once>] [<outcome>]"
    phrasings = [
        f"[<for_how_long>] ({made}) {ending} [<for_how_long>]",
        f"[<not_kept>] <trial> ({supposed}) {ending} [<not_kept>]",
        f"after [i | we | you] ({made}) {{keep=after}}",
        f"<try_out> ({supposed}) <pays> [<not_kept>]",
    ]
    if suppositions:
        phrasings.append(f"(with | given) ({stated}) {ending} {{keep=with}}")
        phrasings.append(f"({stated}) ({{keep=too}} {ending} | <impact> {{keep=false}})")
    return phrasings
