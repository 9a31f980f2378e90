#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/hex.hpp>

#include "backends/http/cloud_account.hpp"
#include "base/base64.hpp"
#include "base/sha256.hpp"
#include "base/time.hpp"
#include "transport/url.hpp"

namespace cochat::backends {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string hmac_sha256(std::string_view key, std::string_view text) {
  Digest digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
       digest.data(), nullptr);
  return {digest.begin(), digest.end()};
}

}  // namespace

// The key is a URL that is presigned with AWS's Signature Version 4.
std::string bedrock_key(const CloudAccount& account, std::chrono::sys_seconds now) {
  const std::string host = "bedrock.amazonaws.com";
  const std::string algorithm = "AWS4-HMAC-SHA256";
  std::string time = format_date(now);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  const std::string day = time.substr(0, 8);
  const std::string scope = day + '/' + account.region + "/bedrock/aws4_request";

  transport::Url url;  // Its parameters are in the order of their names.
  url.add_parameter("Action", "CallWithBearerToken");
  url.add_parameter("X-Amz-Algorithm", algorithm);
  url.add_parameter("X-Amz-Credential", account.access_key_id + '/' + scope);
  url.add_parameter("X-Amz-Date", time);
  url.add_parameter("X-Amz-Expires", "3600");
  if (!account.session_token.empty())
    url.add_parameter("X-Amz-Security-Token", account.session_token);
  url.add_parameter("X-Amz-SignedHeaders", "host");

  const std::string request =
      "POST\n/\n" + url.query + "\nhost:" + host + "\n\nhost\n" + sha256_in_hex("");
  const std::string signed_text =
      algorithm + '\n' + time + '\n' + scope + '\n' + sha256_in_hex(request);
  std::string signature = "AWS4" + account.secret_access_key;
  for (const std::string_view step :
       Names{day, account.region, "bedrock", "aws4_request", signed_text})
    signature = hmac_sha256(signature, step);
  url.add_parameter("X-Amz-Signature", boost::algorithm::hex_lower(signature));
  return with_base64("bedrock-api-key-", host + "/?" + url.query + "&Version=1");
}

}  // namespace cochat::backends
