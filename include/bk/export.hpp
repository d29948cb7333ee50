#pragma once

/// Marks what the shared libraries export. Every other symbol is hidden.
#define BK_API __attribute__((visibility("default")))
