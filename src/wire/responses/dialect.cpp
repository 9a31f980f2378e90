#include "wire/responses/dialect.hpp"

#include "wire/operations/operations.hpp"

namespace cochat::wire::responses {

constinit const Dialect dialect{
    .api = Api::responses,
    .name = "responses",
    .paths = {.stream = "/responses", .embed = "/embeddings", .list_models = "/models"},
    .event_prefixes = {"response."},
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .encode_embed = encode_embed_request,
    .decode_embeddings = decode_embeddings,
    .decode_models = decode_model_list,
};

}  // namespace cochat::wire::responses
