# The whole folder, so that a new page needs no line here.
EXTRA_DIST += docs
