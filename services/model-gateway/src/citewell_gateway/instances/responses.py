"""Converts stored instances and local models to the API's representation of an instance."""

from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.gateway.instances import InstanceView, Probe
from citewell_contracts.gateway.local import LocalModelState
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.models.instances import ModelInstance


def to_instance_response(instance: ModelInstance) -> InstanceView:
    derived_fields = {
        "provider": instance.account.provider,
        "ownership": instance.ownership,
        "revision": str(instance.revision),
    }
    return InstanceView.model_validate(vars(instance) | instance.settings | derived_fields)


def to_local_instance_response(model: LocalModel) -> InstanceView:
    manifest, probe = model.manifest, Probe()
    if model.state is LocalModelState.READY:
        probe = Probe(state="PASSED")
    elif model.error:
        probe = Probe(state="FAILED", detail=model.error.detail)
    return InstanceView(
        id=manifest.id,
        name=manifest.name,
        type=ModelType(manifest.type),
        enabled=True,
        provider="local",
        model=manifest.repository,
        template_id=manifest.id,
        vector_size=manifest.dimensions,
        query_prefix=manifest.query_prefix,
        passage_prefix=manifest.passage_prefix,
        max_input_tokens=None if manifest.type == "CHAT" else manifest.max_tokens,
        context_tokens=manifest.max_tokens if manifest.type == "CHAT" else None,
        probe=probe,
        revision=model.vector_space,
    )
