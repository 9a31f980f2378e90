#pragma once

#include <cochat/profile.hpp>
#include <string>

namespace cochat::cli {

/// The report for people: its figures, a table of times and a histogram.
std::string profile_table(const ProfileReport& report);

}  // namespace cochat::cli
