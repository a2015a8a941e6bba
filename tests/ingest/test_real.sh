#!/bin/bash
# Run the examples of docs/inputs.md, and compare each graph with the counts that its source gives.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
need_data
DATA=$(cd "$RANKHOP_TEST_DATA" && pwd)
export DATA PATH=$RANKHOP_BUILD:$PATH
cd "$RANKHOP_SCRATCH"

awk '/^```/ { inside = $0 == "```sh"; next } inside' "$RANKHOP_SOURCE/docs/inputs.md" >examples.sh
limited bash -eu examples.sh

# expect FOLDER NAME=COUNT...: the graph has a type or set of each name, with that count.
expect() {
    local info pair
    info=$(rankhop info "$1" --json | tr -d ' \n')
    for pair in "${@:2}"; do
        grep -Eq "\"${pair%=*}\":(\{\"count\":)?${pair#*=}[,}]" <<<"$info" ||
            { echo "$1 lacks $pair: $info"; exit 1; }
    done
}

expect cora node=2708 node__to__node=10556 train=140 val=500 test=1000
expect cora-raw node=2708 node__to__node=5429
expect collegemsg node=1899 node__to__node=59835
expect as20 node=6474 node__to__node=26467
expect wn18rr node=40943 node__to__node=93003
expect molbace node=51577 node__to__node=55768
expect homo node=237 node__to__node=800
expect hetero user=100 movie=150 genre=19 user__rates__movie=898 genre__rev_has__movie=340
expect movielens user=671 movie=9125 genre=20 user__rates__movie=100004 user__tags__movie=1296 \
    movie__has__genre=20340 movie__rev_rates__user=100004

rankhop partition "$DATA/collegemsg/CollegeMsg.txt" --out pairs --parts 2 --merge-edges >/dev/null
expect pairs node__to__node=20296

# Each of the 1,433 columns is reordered through a file of its own.
{ echo "id,$(seq -s , -f 'f%g' 1433)"; echo "1,$(seq -s , 1433)"; echo "0,$(seq -s , 2 1434)"; } >wide.csv
if (($(ulimit -Hn) >= 4096)); then
    (ulimit -Sn 1024 && rankhop partition --nodes wide.csv --out wide --parts 1 >/dev/null)
    limited rankhop lookup wide --attr f1433 --ids 0 --json | grep -F 1434
fi

# Paper 31336 is the first of cora.content, in the third class of seven by name.
limited rankhop lookup cora-raw --attr y --keys 31336 --json | tr -d ' \n' | grep -F '"rows":[2]'
# User 1 rated movie 31 first, at this time.
limited rankhop lookup movielens --type user__rates__movie --attr timestamp --ids 0 --json | grep -F 1260759144
# The first triple is "00260881 _hypernym 00260622".
limited rankhop lookup wn18rr --attr relation --ids 0 | grep -F _hypernym
limited rankhop lookup wn18rr --ids 1 | grep -F 00260622
