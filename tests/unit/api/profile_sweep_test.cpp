// A sweep as users write it. A release may add lines here, and change none.

#include <cochat/cochat.hpp>

#include "support/async.hpp"

namespace api::profile_sweep_test {

using namespace cochat;

TEST(ApiSweep, FindsALoadAndWritesItsReports) {
  boost::asio::io_context io;
  const Client client(std::make_shared<DryRunBackend>());
  const std::vector<ChatRequest> requests(1);
  SweepOptions options;
  options.profile.prompt_tokens = 1000;
  options.profile.duration = std::optional<std::chrono::milliseconds>();
  options.profile.requests = 4;
  options.profile.extra_settings["server"] = "offline";
  options.max_load = 2;
  int heard = 0;
  options.on_step_start = [&heard](const ProfileOptions&) { ++heard; };
  options.on_step_end = [&heard](const ProfileReport&) { ++heard; };
  const SweepReport sweep = test::run(io, profile_sweep(client, requests, options));
  const ProfileReport& best = sweep.steps.at(sweep.best.value_or(0));
  EXPECT_EQ(heard, 4);
  EXPECT_EQ(best.load, 2);
  EXPECT_TRUE(best.meets_limits());
  EXPECT_EQ(best.slo_attainment, 1);
  EXPECT_EQ(best.prompt_tokens, 4000);
  EXPECT_EQ(best.cached_tokens, std::nullopt);
  EXPECT_EQ(best.records.at(0).step, 1U);
  EXPECT_EQ(best.settings.at("server"), sweep.settings.at("server"));
  EXPECT_FALSE(sweep.interrupted);
  EXPECT_FALSE(sweep.warnings.empty());
  EXPECT_THAT(to_json(sweep), testing::HasSubstr(sweep.answer));
  EXPECT_THAT(to_text(sweep), testing::HasSubstr(sweep.answer));
  EXPECT_THAT(to_text(best), testing::HasSubstr("Throughput"));
  EXPECT_THAT(to_html(sweep, "Title"), testing::HasSubstr(sweep.answer));
}

}  // namespace api::profile_sweep_test
