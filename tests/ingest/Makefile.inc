EXTRA_DIST += \
	tests/ingest/fuzz.sh \
	tests/ingest/fuzz_arrays.c \
	tests/ingest/fuzz_seeds.py \
	tests/ingest/fuzz_text.c \
	tests/ingest/fuzzing.c \
	tests/ingest/fuzzing.h
