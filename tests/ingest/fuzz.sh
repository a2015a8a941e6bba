#!/bin/bash
# fuzz.sh text|arrays SECONDS FOLDER: build a libFuzzer target with ASan and UBSan, and run it.
# FOLDER keeps the program, the corpus and any input that fails. Needs clang and NumPy.
set -euo pipefail
target=$1 seconds=$2
source=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$3"
cd "$3"

read -ra libraries < <(pkg-config --cflags --libs hdf5 libxxhash libzip zlib)
clang -std=c11 -D_GNU_SOURCE -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -I"$source"/{include,src,tests} "$source"/src/{array,base,util,ingest,ingest/*}/*.c \
    "$source"/src/format/{disk,h5_input,h5_sources,h5}.c "$source"/tests/ingest/{fuzzing,"fuzz_$target"}.c \
    "${libraries[@]}" -lm -o "fuzz_$target"
"${PYTHON:-python3}" "$source/tests/ingest/fuzz_seeds.py"
"./fuzz_$target" -max_total_time="$seconds" -max_len=2048 -timeout=20 "$target-corpus"
