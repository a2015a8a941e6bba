from setuptools import setup

# What an earlier build left beside the source may be bound to another installation of the library.
setup(cffi_modules=["build_native.py:make_builder"], options={"build_ext": {"force": True}})
