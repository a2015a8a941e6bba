EXTRA_DIST += bench/make_env.sh
