check_PROGRAMS += tests/train/test_model tests/train/test_reduce
tests_train_test_model_LDADD = libtrain.la libprogram.la $(TEST_LIBS)
tests_train_test_reduce_LDADD = $(tests_train_test_model_LDADD)

train_scripts = tests/train/test_cora.sh tests/train/test_program.sh
TESTS += tests/train/test_model tests/train/test_reduce $(train_scripts)
EXTRA_DIST += $(train_scripts) tests/train/test_cora.py tests/train/test_program.py
