import itertools
import random

from sqlalchemy import create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from citewell_common.db.database import build_engine_url
from citewell_common.db.tables import OwnedMixin
from citewell_contracts.access import Ownership, Role, RoleBinding
from tests.support.services import build_caller

SCOPE_IDS = [(None, None), ("w1", None), ("w2", None), ("w1", "p1"), ("w1", "p2"), ("w2", "p3")]


class Table(DeclarativeBase):
    pass


class Resource(OwnedMixin, Table):
    __tablename__ = "resource"
    id: Mapped[int] = mapped_column(primary_key=True)


def list_accessible_scopes(caller, role):
    return [
        scope_ids
        for scope_ids in SCOPE_IDS
        if caller.get_access_scope(role).contains_ownership(Ownership.from_ids("tenant", *scope_ids))
    ]


def test_access_scope_includes_descendants_and_views_ancestors():
    project_editor = build_caller(role=Role.EDITOR, workspace_id="w1", project_id="p1")
    assert list_accessible_scopes(project_editor, Role.VIEWER) == [(None, None), ("w1", None), ("w1", "p1")]
    assert list_accessible_scopes(project_editor, Role.EDITOR) == [("w1", "p1")]
    assert list_accessible_scopes(project_editor, Role.ADMIN) == []
    assert list_accessible_scopes(build_caller(workspace_id="w1"), Role.ADMIN) == [
        ("w1", None),
        ("w1", "p1"),
        ("w1", "p2"),
    ]
    assert (
        list_accessible_scopes(build_caller(role=None), Role.VIEWER)
        == list_accessible_scopes(build_caller(tenant="other"), Role.VIEWER)
        == []
    )


def test_match_scope_agrees_with_contains_ownership(infra):
    engine, rng = (
        create_engine(build_engine_url(infra.create_test_database(vectors=False))),
        random.Random(1),
    )
    Table.metadata.create_all(engine)
    bindings = [
        RoleBinding(role=role, workspace_id=workspace_id, project_id=project_id)
        for role in Role
        for workspace_id, project_id in SCOPE_IDS
    ]
    with Session(engine) as session:
        resources = [
            Resource(tenant_id=tenant, workspace_id=workspace, project_id=project)
            for tenant, (workspace, project) in itertools.product(("tenant", "other"), SCOPE_IDS)
        ]
        session.add_all(resources)
        for _ in range(200):
            caller = build_caller().model_copy(update={"roles": rng.sample(bindings, rng.randint(0, 3))})
            scope = caller.get_access_scope(rng.choice(list(Role)))
            expected = {resource for resource in resources if scope.contains_ownership(resource.ownership)}
            assert set(session.scalars(select(Resource).where(Resource.match_scope(scope)))) == expected
    engine.dispose()
