output "service_account" {
  description = "The function's identity: the User to name in the cluster's RBAC."
  value       = google_service_account.function.email
}

output "function" {
  description = "Name of the function."
  value       = google_cloudfunctions2_function.unmoor.name
}

output "sweep_job" {
  description = "Name of the Cloud Scheduler job that runs the sweep."
  value       = google_cloud_scheduler_job.sweep.name
}
