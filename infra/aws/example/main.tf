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

resource "aws_sns_topic" "alarms" {
  name = "unmoor-${var.cluster}"
}

module "unmoor" {
  source = "../"

  name             = "unmoor-${var.cluster}"
  zip_path         = "${path.module}/../../../dist/unmoor-lambda-arm64.zip"
  eks_cluster_name = var.cluster
  dry_run          = var.dry_run
  alarm_actions    = [aws_sns_topic.alarms.arn]
}

output "log_group" {
  value = module.unmoor.log_group
}

output "alarm_topic_arn" {
  description = "Subscribe your pager to this topic."
  value       = aws_sns_topic.alarms.arn
}
