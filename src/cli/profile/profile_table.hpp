#pragma once

#include <cochat/profile.hpp>
#include <string>

namespace cochat::cli {

/// The report for people: its figures, a table of times and a histogram.
std::string profile_table(const ProfileReport& report);

/// @name Parts that a sweep's table has too.
/// @{
std::string settings_rows(const boost::json::object& settings);
std::string error_rows(const ProfileReport& report);
/// Such as "98.9%". It is rounded down, so that a share below 99% never reads as that.
std::string attainment_text(const ProfileReport& report);
/// @}

}  // namespace cochat::cli
