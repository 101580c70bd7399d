"""Builds one graph in a separate process, which frees its memory. Arguments: DIRECTORY MAX_TOKENS OUTPUT."""

import json
import sys
from pathlib import Path

from citewell_gateway.onnx.graphs import modernbert, t5, xlm_roberta
from citewell_gateway.onnx.weights import Weights

# Keyed by `model_type` in the model's config.json.
GRAPH_BUILDERS = {
    "modernbert": modernbert.build_graph,
    "t5": t5.build_graph,
    "xlm-roberta": xlm_roberta.build_graph,
}

if __name__ == "__main__":
    model_directory, max_tokens, output_path = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    config = json.loads((model_directory / "config.json").read_bytes())
    model = GRAPH_BUILDERS[config["model_type"]](config, Weights(model_directory), max_tokens)
    output_path.write_bytes(model.SerializeToString())
