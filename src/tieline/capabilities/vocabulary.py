"""The words that all phrasings share. docs/extending.md explains the syntax."""

import re
from collections.abc import Sequence

# Words that change no meaning: a request may have them anywhere.
FILLERS = frozenset(
    """
    , a an the this that these those it its my our me us please pls plz kindly now just also again
    of for at on in is are be what what's whats which where where's how's show tell give list
    display print get find see current currently there here network system grid ok okay alright
    thanks thx cheers hi hello hey sorry great good fine actually really quick quickly exactly
    first today well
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
    | when you get a chance | if you can | if possible | for me | take a look at""",
)

# What stands between two steps of a request.
CONNECTORS = frozenset(
    {",", ";", ".", "?", "!", "and", "then", "next", "afterwards", "finally", "separately"}
)

# The word on the left stands for those on the right, in requests and phrasings alike.
# Plurals need no entry.
SYNONYMS = {
    "bus": "busbar node busses",
    "line": "branch",
    "transformer": "trafo xfmr",
    "circuit": "ckt cct",
    "generator": "gen machine genset",
    "load": "demand",
    "increase": "raise increased increasing raising raised grow growing bump bumping boost",
    "lower": "lowering lowered",
    "set": "setting",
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
    "run": "run | do | calculate | solve | carry out | conduct | start | redo | kick off | launch",
    "pair": "[between | from | connecting] [bus] {from_bus} (- | to | and | /) [bus] {to_bus}",
    "circuit": "circuit [id | number | #] {circuit} | # {circuit}",
    "branch": "[transmission] (line | transformer | circuit | tie) <pair> [<circuit>]"
    " | <circuit> [line | transformer] <pair>"
    " | <pair> [line | transformer | circuit | tie] [<circuit>]"
    " | (first! {circuit=1} | second {circuit=2}) (<pair> (line | circuit) | circuit <pair>)"
    " | ((that! | this! | same) (line | transformer | circuit)) {from_bus=@} {to_bus=@}",
    "generator": "(generator | unit | plant) bus {bus} [(unit | id) {unit}]"
    " | (generator | unit) {unit} bus {bus} | bus {bus} (generator | plant | unit [{unit}])"
    " | (generator | unit | plant) (at! | on!) {bus} | (generator | g) [#] {bus}"
    " | (that! | this! | same) (generator | unit | plant) {bus=@}",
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
    "secured": "[preventive] [n-1] (secure | security [-] constrained | contingency"
    " [-] constrained)"
    " | preventive [n-1] | n-1 [-] constrained",
    "secure_opf": "<secured> (<opf> | [generation] dispatch | operation) | scopf | sc [-] opf"
    " | sced",
    "bus": "bus [number | #] {bus} | (that! | this! | same) bus {bus=@}",
    "set": "set | change | put | adjust | modify | update | move | bring | make | take"
    " | increase | decrease | lower | drop | cut | lift | push",
    "raise": "increase | lift | up | push | add",
    "lower": "decrease | lower | cut | drop | trim | curtail | shave",
    "rises": "[<is>] (increase | rise | rose | grew | (go | goes | went) up | up)",
    "falls": "[<is>] (decrease | lower | cut | fall | fell | drop | shrink"
    " | (go | goes | went) down | down)",
    "is": "is | was | were | becomes | (go | goes | went) to | [is | was | were] set to | =",
    "add": "add | install | build | put | connect | place | string",
    "switch_off": "remove | disable | isolate | (take | switch | turn) (out | off)",
    "switch_on": "restore | restoring | reconnect | enable | return | energize | energise"
    " | (put | bring) back | (switch | turn) [back] (in! | on!)",
    "out": "out [service] | off [line] | offline | from service",
    "in": "back [in | into | to | on] [service | line] | (in! | into | to) service | online | on!",
    # What makes an edit a trial, which leaves the study's network as it is.
    "trial": "(([[would] happen [to <figure>]] if | suppose | supposing | assume | assuming"
    " | imagine) {keep=if} | (try | trying | test | hypothetically"
    " | [evaluate | calculate | analyze | check | study | quantify] [would be] [economic | cost]"
    " (impact | effect | cost | benefit | value | saving) [on <figure>] [if | when | from]"
    " | [how much] (would | does | do | will | could) [i | we] (cost | save | gain)"
    " [if | by | to | from] | how [much] (would | does | do | will) <figure> change (if | when)"
    " | [how much] <figure> (would | does | will) change (if | when)) {keep=false})"
    " [i | we | you] [were to]",
    "figure": "[total | generation | operating] (cost | loss | dispatch | price | voltage)",
    "outcome": "[and | then] (re - solve | resolve | re solve | solve again! | re run)"
    " | [and] (before and after | compare [cost | results])"
    " | [and] compare (with | to) (previous | last) [solution | result | one]"
    " | [? | . | and] ([economic | cost] (impact | effect) | [would] happen [to <figure>]"
    " | how [much] (would | does) cost (change | move) | [does | would] do to cost)",
    "for_how_long": "(temporarily | as if | without (keeping | saving | change) [case]"
    " | [but] (don't | do not) (keep | save | apply) | [but] (only | just!) as (test | trial))"
    " {keep=false} | (and (keep | leave) [change | open | out | way] | permanently) {keep=true}",
    "try_out": "[how much] (would | does | will | could) {keep=false}",
    "pays": "(cost | save | gain | help | pay off) [per hour] | be worth | do [to <figure>]"
    " | (change | affect | decrease | increase | lower | lift | improve) <figure>",
    "at_once": "(at! | all at!) (same time | once) | together | simultaneously | as well | too",
}


def edit_phrasings(commands: Sequence[str], suppositions: Sequence[str] = ()) -> list[str]:
    """A command may be made or only tried. A statement is an edit only after "what if"."""
    made, supposed = " | ".join(commands), " | ".join([*commands, *suppositions])
    ending = "[<at_once>] [<outcome>] [<for_how_long>]"
    return [
        f"({made}) {ending}",
        f"<trial> ({supposed}) {ending}",
        f"<try_out> ({supposed}) <pays>",
    ]
