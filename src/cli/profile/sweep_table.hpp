#pragma once

#include <cochat/profile_sweep.hpp>
#include <string>

namespace cochat::cli {

/// The sweep for people: its steps, a plot of latency against throughput, and the answer.
std::string sweep_table(const SweepReport& sweep);

}  // namespace cochat::cli
