#pragma once

// All that a program on Windows may have defined before it includes cochat.

// MinGW's own library does not survive the last two macros, as MSVC's does, so it comes first.
#include <bits/stdc++.h>
// Asio needs this one before the rest.
#include <winsock2.h>
// With no WIN32_LEAN_AND_MEAN, it has such macros as `interface`, `near`, `ERROR` and `GetMessage`.
#include <windows.h>

#define small char
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define min(a, b) (((a) < (b)) ? (a) : (b))
