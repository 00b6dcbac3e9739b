locals {
  # Only the function's own lines have a message. Cloud Run's request log calls every retry an error.
  own_log = "resource.type=\"cloud_run_revision\" AND resource.labels.service_name=\"${var.name}\" AND jsonPayload.message:*"

  sweeps_metric = "resource.type=\"cloud_run_revision\" AND metric.type=\"logging.googleapis.com/user/${google_logging_metric.sweeps.name}\""
}

resource "google_logging_metric" "sweeps" {
  project = var.project
  name    = "${var.name}-sweeps"
  filter  = "${local.own_log} AND jsonPayload.message=\"swept\""

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
  }
}

# Neither condition can hold before the first sweep, so an install raises no alert.
# There are two because a log metric with nothing to count reports zeros or nothing.
resource "google_monitoring_alert_policy" "sweeps_stopped" {
  project               = var.project
  display_name          = "${var.name}: sweeps have stopped"
  combiner              = "OR"
  notification_channels = var.notification_channels

  conditions {
    display_name = "No sweep is reported"

    condition_absent {
      filter   = local.sweeps_metric
      duration = "${var.sweep_alarm_minutes * 60}s"

      aggregations {
        alignment_period     = "60s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  conditions {
    display_name = "No sweep has finished"

    condition_threshold {
      filter          = local.sweeps_metric
      duration        = "${var.sweep_alarm_minutes * 60}s"
      comparison      = "COMPARISON_LT"
      threshold_value = 1

      aggregations {
        alignment_period     = "60s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  # A new metric cannot be used at once.
  depends_on = [terraform_data.settled]
}

resource "google_monitoring_alert_policy" "needs_person" {
  project               = var.project
  display_name          = "${var.name}: needs a person"
  combiner              = "OR"
  notification_channels = var.notification_channels

  conditions {
    display_name = "unmoor logged an error"

    condition_matched_log {
      filter = "${local.own_log} AND severity>=ERROR"
    }
  }

  alert_strategy {
    notification_rate_limit {
      period = "1800s"
    }
  }
}
