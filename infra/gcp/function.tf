locals {
  # A chat webhook's URL is its secret, whichever variable it was given in.
  webhook_url = sensitive(var.webhook_url != null ? var.webhook_url : lookup(var.environment, "UNMOOR_WEBHOOK_URL", ""))

  webhook_authorization = sensitive(lookup(var.environment, "UNMOOR_WEBHOOK_AUTHORIZATION", ""))

  optional_settings = merge(
    nonsensitive(local.webhook_authorization != "") ? { UNMOOR_WEBHOOK_AUTHORIZATION = local.webhook_authorization } : {},
    nonsensitive(local.webhook_url != "") ? { UNMOOR_WEBHOOK_URL = local.webhook_url } : {},
    var.fence_after != null ? { UNMOOR_FENCE_AFTER = var.fence_after } : {},
  )
}

resource "google_storage_bucket" "source" {
  project                     = var.project
  name                        = "${var.name}-source-${substr(sha256(var.project), 0, 16)}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true
}

# The digest in the name is what makes a new zip rebuild the function.
resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.source.name
  name   = "${filesha256(var.source_zip)}.zip"
  source = var.source_zip
}

# New grants, and the service agents of APIs that were just enabled, take a while
# to work. Until then Google refuses the build or the trigger, and it offers
# nothing to poll. This waits once, in the first apply.
resource "terraform_data" "settled" {
  provisioner "local-exec" {
    command    = "sleep 180"
    on_failure = continue
  }

  depends_on = [
    google_logging_metric.sweeps,
    google_project_iam_member.build,
    google_project_iam_member.build_source,
    google_project_iam_member.function,
    google_service_account.trigger,
  ]
}

resource "google_cloudfunctions2_function" "unmoor" {
  project     = var.project
  location    = var.region
  name        = var.name
  description = "Frees the volumes of dead Kubernetes nodes"

  build_config {
    runtime         = "go126"
    entry_point     = "Unmoor"
    service_account = google_service_account.build.name

    source {
      storage_source {
        bucket = google_storage_bucket.source.name
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    service_account_email = google_service_account.function.email
    ingress_settings      = "ALLOW_INTERNAL_ONLY"
    vpc_connector         = var.vpc_connector

    # A repair takes three minutes at most and mostly waits, so one instance
    # can see to many machines at once.
    timeout_seconds                  = 300
    available_cpu                    = "1"
    available_memory                 = var.memory
    max_instance_request_concurrency = 20
    max_instance_count               = 10

    environment_variables = merge(
      var.environment,
      local.optional_settings,
      { UNMOOR_DRY_RUN = tostring(var.dry_run) },
      var.gke_cluster != null ? { UNMOOR_GKE_CLUSTER = var.gke_cluster } : { KUBECONFIG = "/etc/unmoor/kubeconfig" },
    )

    dynamic "secret_volumes" {
      for_each = google_secret_manager_secret_iam_member.kubeconfig

      content {
        project_id = var.project
        secret     = var.kubeconfig_secret
        mount_path = "/etc/unmoor"

        versions {
          version = "latest"
          path    = "kubeconfig"
        }
      }
    }
  }

  event_trigger {
    trigger_region        = var.region
    event_type            = "google.cloud.pubsub.topic.v1.messagePublished"
    pubsub_topic          = google_pubsub_topic.events.id
    retry_policy          = "RETRY_POLICY_RETRY"
    service_account_email = google_service_account.trigger.email
  }

  lifecycle {
    precondition {
      condition     = (var.gke_cluster == null) != (var.kubeconfig_secret == null)
      error_message = "Set exactly one of gke_cluster and kubeconfig_secret."
    }
  }

  depends_on = [terraform_data.settled]
}
