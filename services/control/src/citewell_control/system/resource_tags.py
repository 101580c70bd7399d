"""Groups the routes of the OpenAPI document by resource."""

import re

# The first pattern that matches a path gives its tag. The reference shows the tags in alphabetical order.
_TAGS_BY_PATTERN = {
    r"/connectors": "Connectors",
    r"/kb/.*/(grant|access)": "Grants",
    r"/kb/.*/hits/": "Hit analysis",
    r"/kb/.*/(file|folder|upload|refused|text|duplicates)": "Files",
    r"/ai/knowledge/(search|source)": "Search",
    r"/ai/knowledge/(parsers|reclamation)|/api/(status|jobs)": "Status and jobs",
    r"/ai/knowledge": "Knowledge bases",
    r"/ai/agents": "Agents",
    r"/ai/(rag|answers)": "Answers",
    r"/summaries": "Summaries",
    r"/ai/conversations": "Conversations",
    r"/ai/tools|^/mcp": "Tools",
    r"/memor": "Memories",
    r"/api/models/local": "Local models",
    r"/api/models/(accounts|providers)": "Provider accounts",
    r"/api/models": "Models",
    r"/api/(business-indexes|bizindex|resolvers)": "Business indexes",
    r"/api/(holds|retention|erasures|user-mappings)": "Holds and erasure",
    r"/api/(users|groups|roles|directory)": "Users and groups",
    r"/api/(tenants|workspaces|projects)": "Tenants and scopes",
    r"/api/(me|sign-|identity-provider)": "Sign-in",
    r"/api/keys": "API keys",
    r"/api/embed-apps": "Embedding applications",
    r"/api/webhooks": "Webhooks",
    r"/api/audit": "Audit",
    r"^/scim": "SCIM",
    r"^/(v\d|dify)/": "Compatible APIs",
}


def get_resource_tag(path: str) -> str:
    return next((tag for pattern, tag in _TAGS_BY_PATTERN.items() if re.search(pattern, path)), "System")
