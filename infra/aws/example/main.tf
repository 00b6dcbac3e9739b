# Protects one EKS cluster, in dry-run until you say otherwise:
#
#   tofu init
#   tofu apply -var cluster=prod

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "cluster" {
  description = "The EKS cluster's name."
  type        = string
}

variable "dry_run" {
  description = "Log the repairs and make none."
  type        = bool
  default     = true
}

variable "fence_after" {
  description = "Stop the machine of a node that has been silent for so long, such as 45s. Off unless set."
  type        = string
  default     = null
}

variable "webhook_url" {
  description = "Where to post repairs and findings. Plans do not show it, but the state holds it."
  type        = string
  default     = null
  sensitive   = true
}

resource "aws_sns_topic" "alarms" {
  name = "unmoor-${var.cluster}"
}

module "unmoor" {
  source = "../"

  name             = "unmoor-${var.cluster}"
  zip_path         = "${path.module}/../../../dist/unmoor-lambda-arm64.zip"
  eks_cluster_name = var.cluster
  dry_run          = var.dry_run
  fence_after      = var.fence_after
  webhook_url      = var.webhook_url
  alarm_actions    = [aws_sns_topic.alarms.arn]
}

output "function_name" {
  value = module.unmoor.function_name
}

output "role_arn" {
  value = module.unmoor.role_arn
}

output "dead_letter_queue_url" {
  value = module.unmoor.dead_letter_queue_url
}

output "log_group" {
  value = module.unmoor.log_group
}

output "alarm_topic_arn" {
  description = "Subscribe your pager to this topic."
  value       = aws_sns_topic.alarms.arn
}
