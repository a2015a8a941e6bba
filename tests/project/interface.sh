#!/bin/bash
# Usage: interface.sh BUILD
# Print what a program can depend on, a fact a line: the headers' functions, constants and fields
# with their places, and the flags of the programs in the folder BUILD.
set -euo pipefail
export LC_ALL=C
build=$1
headers=("$(dirname "$0")"/../../include/rankhop/*.h)

# One declaration a line, without comments. A struct that may not grow starts with "fixed".
declarations() {
    grep -hvE '^(#|extern "C"|}$)' "${headers[@]}" | tr '\n' ' ' |
        sed -E -e 's,\*/,\n,g; s,/\*[^\n]*struct is fixed[^\n]*\n,fixed ,g; s,/\*[^\n]*\n,,g' \
            -e 's/ +/ /g; s/; (RH_API|typedef|fixed|struct)/;\n\1/g' | sed -E 's/^ //; s/; *$//; s/RH_API //'
}

# A reserved field is left out, as it is there to be replaced.
split_members() {
    awk -F ' ?[{}] ?' 'NF < 3 { print; next }
        /^typedef enum/ { for (i = split($2, values, /, /); i; i--) print $3 ": " values[i]; next }
        {
            count = split($2, fields, /; ?/) - 1
            for (i = 1; i <= count; i++)
                if (fields[i] !~ / reserved\[/)
                    printf "%s: field %02d is %s\n", $3, i, fields[i]
            if (/^fixed/)
                print $3 ": " count " fields in all"
        }'
}

# flags PROGRAM [COMMAND]
flags() {
    local help command
    help=$("$build/$1" "${@:2}" --help)
    sed -nE "s/^  (--[a-z-]+).*/$*: \1/p" <<<"$help"
    sed -nE '/^Commands:/,/^$/ s/^  ([a-z]+) .*/\1/p' <<<"$help" | while read -r command; do
        flags "$1" "$command"
    done
}

{
    declarations | split_members
    grep -hE '^#define RH_' "${headers[@]}" | grep -vE 'RH_(API|VERSION_)'
    for program in rankhop rankhop-train rankhop-bench; do
        flags "$program"
    done
} | sort -u
