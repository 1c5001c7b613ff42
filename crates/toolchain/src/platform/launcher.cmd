@echo off
rem Starts the program of this name that hackbuild installed. The toolchain folder may be moved or copied.
setlocal
set "SAIL_DIR=%~dp0..\share\sail"
set "SAIL_PLUGIN_DIR=%~dp0..\plugins"
set "PATH=%PATH%;%~dp0"
"%~dp0..\libexec\%~n0.exe" %*
