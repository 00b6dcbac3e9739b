# unmoor's rights on Compute Engine, for the function's account and for the Helm install's alike.

variable "dry_run" {
  description = "Grant no write."
  type        = bool
}

variable "fencing" {
  description = "Grant what stopping and starting an instance needs."
  type        = bool
}

output "permissions" {
  description = "The permissions of a custom role."
  value = concat(
    [
      "compute.disks.get",
      "compute.disks.list",
      "compute.instances.get",
      "compute.instances.list",
      "compute.zoneOperations.list",
    ],
    var.dry_run ? [] : ["compute.instances.detachDisk", "compute.zoneOperations.get"],
    var.fencing && !var.dry_run ? ["compute.instances.start", "compute.instances.stop"] : [],
  )
}
