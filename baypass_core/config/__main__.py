"""`python -m baypass_core.config` prints the config's JSON schema."""

import json

from baypass_core.config.run import Config

print(json.dumps(Config.model_json_schema(), indent=2, ensure_ascii=False))
