check_PROGRAMS += tests/train/test_model
tests_train_test_model_LDADD = libmodel.la libprogram.la $(TEST_LIBS)

train_scripts = tests/train/test_cora.sh tests/train/test_program.sh
TESTS += tests/train/test_model $(train_scripts)
EXTRA_DIST += $(train_scripts) tests/train/test_cora.py tests/train/test_program.py
