locals {
  # The methods that leave a machine stopped or gone, as in events/google_log.go.
  methods = [
    "v1.compute.instances.delete",
    "v1.compute.instances.stop",
    "beta.compute.instances.delete",
    "beta.compute.instances.stop",
    "compute.instances.deferredDelete",
    "compute.instances.deferredStop",
    "compute.instances.preempted",
    "compute.instances.hostError",
    "compute.instances.guestTerminate",
    "compute.instances.terminateOnHostMaintenance",
    "compute.instances.repair.recreateInstance",
  ]
}

resource "google_pubsub_topic" "events" {
  project = var.project
  name    = var.name
}

# A sink, because Eventarc's own triggers offer no system events and see one
# region. It leaves out operations that have only begun, and those that failed.
resource "google_logging_project_sink" "machines" {
  project                = var.project
  name                   = var.name
  destination            = "pubsub.googleapis.com/${google_pubsub_topic.events.id}"
  unique_writer_identity = true

  filter = <<-EOT
    resource.type="gce_instance"
    AND protoPayload.methodName=(${join(" OR ", formatlist("%q", local.methods))})
    AND (operation.last=true OR NOT operation.first=true)
    AND NOT protoPayload.status.code>0
  EOT
}

resource "google_cloud_scheduler_job" "sweep" {
  project  = var.project
  region   = var.region
  name     = "${var.name}-sweep"
  schedule = var.schedule

  pubsub_target {
    topic_name = google_pubsub_topic.events.id
    data       = base64encode(jsonencode({ unmoor = "sweep" }))
  }

  # Sweeps that came before the function could take them would all be refused.
  depends_on = [google_cloud_run_service_iam_binding.invoker]
}
