"""The Python behind the macros. `register` imports every module here and installs what it declares."""
