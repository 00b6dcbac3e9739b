"""Usage: serve.py keystone|placement|cinder|nova|compute

Makes a service's database and runs the service, unchanged. All that use one
SQLite file share a process, so that they do not fight over its lock.
"""

import site
import sys

# Some of Debian's packages need their .pth files, which PYTHONPATH does not read.
site.addsitedir("/run/debian/usr/lib/python3/dist-packages")

SERVICE = sys.argv[1]

CATALOG = {
    "compute": "http://127.0.0.1:8774/v2.1",
    "volumev3": "http://127.0.0.1:8776/v3/%(project_id)s",
    "placement": "http://127.0.0.1:8778",
    "image": "http://127.0.0.1:9292",
    "network": "http://127.0.0.1:9292",
}


def configured(*names):
    sys.argv[1:] = [f"--config-file=/run/stack/{name}.conf" for name in names]
    return sys.argv[1:]


def serve_wsgi(port, application):
    from wsgiref import simple_server

    simple_server.WSGIServer.request_queue_size = 128
    simple_server.make_server("127.0.0.1", port, application).serve_forever()


def keystone():
    import multiprocessing

    from keystone.server.flask import core

    configured("keystone")
    # Keystone loads its backends once in a process, and both parts load them.
    filler = multiprocessing.Process(target=fill_keystone)
    filler.start()
    filler.join()
    if filler.exitcode != 0:
        sys.exit(1)
    serve_wsgi(5000, core.initialize_application("public"))


def fill_keystone():
    import uuid

    from keystone import server
    from keystone.cmd import bootstrap
    from keystone.common import fernet_utils, provider_api
    from keystone.common.sql import upgrades

    server.configure()
    keys = fernet_utils.FernetUtils("/run/fernet", 3, "fernet_tokens")
    keys.create_key_directory()
    keys.initialize_key_repository()
    upgrades.offline_sync_database_to_version()

    first = bootstrap.Bootstrapper()
    first.admin_username = first.project_name = first.admin_role_name = "admin"
    first.admin_password, first.service_name, first.region_id = "password", "keystone", "RegionOne"
    first.public_url = first.internal_url = "http://127.0.0.1:5000/v3"
    first.bootstrap()

    apis = provider_api.ProviderAPIs
    role = uuid.uuid4().hex
    apis.role_api.create_role(role, {"id": role, "name": "service"})
    apis.assignment_api.add_role_to_user_and_project(first.admin_user_id, first.project_id, role)
    for kind, url in CATALOG.items():
        apis.catalog_api.create_service(kind, {"id": kind, "type": kind, "name": kind, "enabled": True})
        endpoint = {"service_id": kind, "interface": "public", "region_id": "RegionOne", "url": url, "enabled": True}
        apis.catalog_api.create_endpoint(kind, {"id": kind, **endpoint})


def placement():
    from oslo_config import cfg
    from oslo_log import log
    from placement import conf, db_api, deploy

    config = cfg.ConfigOpts()
    conf.register_opts(config)
    config(configured("common", "placement"), project="placement")
    log.setup(config, "placement")
    db_api.configure(config)
    serve_wsgi(8778, deploy.loadapp(config))


def cinder():
    from cinder.cmd import volume  # First, as it patches the standard library for eventlet.

    from cinder import coordination, objects, rpc, service
    from cinder.db import migration
    from oslo_log import log
    from oslo_service import service as oslo_service

    objects.register_all()
    volume.CONF(configured("common", "cinder"), project="cinder")
    log.setup(volume.CONF, "cinder")
    migration.db_sync()
    rpc.init(volume.CONF)
    coordination.COORDINATOR.start()
    volume.CONF.register_opt(volume.host_opt, group="fake")
    launcher = oslo_service.ServiceLauncher(volume.CONF)
    launcher.launch_service(service.Service.create(binary="cinder-scheduler"))
    launcher.launch_service(service.Service.create(binary="cinder-volume", host="host@fake", service_name="fake"))
    launcher.launch_service(service.WSGIService("osapi_volume"))
    launcher.wait()


def nova():
    from nova.cmd import manage  # First, as above.

    from nova import config, objects, service
    from nova.db import migration
    from oslo_log import log
    from oslo_service import service as oslo_service

    configured("common", "nova")
    config.parse_args(sys.argv)
    log.setup(manage.CONF, "nova")
    objects.register_all()
    migration.db_sync(database="api")
    cells = manage.CellV2Commands()
    cells.map_cell0("sqlite:////run/nova-cell0.db")
    cells.create_cell(name="cell1")
    manage.DbCommands().sync()
    launcher = oslo_service.ServiceLauncher(manage.CONF)
    launcher.launch_service(service.Service.create(binary="nova-conductor", topic="conductor"))
    launcher.launch_service(service.Service.create(binary="nova-scheduler", topic="scheduler"))
    launcher.launch_service(service.WSGIService("osapi_compute"))
    launcher.wait()


def compute():
    from nova.cmd import compute

    configured("common", "nova")
    compute.main()


{f.__name__: f for f in (keystone, placement, cinder, nova, compute)}[SERVICE]()
