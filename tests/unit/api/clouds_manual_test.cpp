// The code of docs/clouds.md. Making a client sends nothing, and runs no command.

#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>

namespace clouds_manual {

TEST(CloudsManual, MakesAClientOfVertex) {
  boost::asio::io_context io;
  const boost::asio::any_io_executor executor = io.get_executor();
  auto config = cochat::ClientConfig::from_env_for(cochat::Api::gemini, "", cochat::Cloud::vertex);
  config.cloud_account.project = "my-project";
  config.api_key_provider = cochat::key_from_command("gcloud auth print-access-token");
  const cochat::Client client(executor, config);
  EXPECT_NE(config.api_key_provider.target<cochat::SharedKey>(), nullptr);
  EXPECT_EQ(cochat::cloud_named(to_string(config.cloud_account.cloud)), cochat::Cloud::vertex);
}

}  // namespace clouds_manual
