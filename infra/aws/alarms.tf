locals {
  queue_name = "${var.name}-dead-letters"
  queue_arn  = "${local.arn_prefix.sqs}:${local.queue_name}"
}

# Takes what EventBridge could not deliver, and what failed on every retry.
resource "aws_sqs_queue" "dead_letters" {
  name                      = local.queue_name
  message_retention_seconds = 14 * 24 * 3600
  sqs_managed_sse_enabled   = true
  tags                      = var.tags

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sqs:SendMessage"
      Principal = { Service = "events.amazonaws.com" }
      Resource  = local.queue_arn
      Condition = { ArnEquals = { "aws:SourceArn" = [aws_cloudwatch_event_rule.machine_down.arn, aws_cloudwatch_event_rule.sweep.arn] } }
    }]
  })
}

resource "aws_cloudwatch_metric_alarm" "dead_letters" {
  alarm_name          = local.queue_name
  alarm_description   = "unmoor could not handle an event. Read the log ${aws_cloudwatch_log_group.this.name}, then purge the queue."
  namespace           = "AWS/SQS"
  metric_name         = "ApproximateNumberOfMessagesVisible"
  dimensions          = { QueueName = local.queue_name }
  statistic           = "Maximum"
  period              = 60
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "notBreaching"
  alarm_actions       = var.alarm_actions
  ok_actions          = var.alarm_actions
  tags                = var.tags
}

# What no retry can fix does not fail the invocation, so it never reaches the
# queue. The function logs it as an error.
resource "aws_cloudwatch_log_metric_filter" "needs_person" {
  name           = "${var.name}-needs-person"
  log_group_name = aws_cloudwatch_log_group.this.name
  pattern        = "{ $.level = \"ERROR\" }"

  metric_transformation {
    namespace = "unmoor"
    name      = "${var.name}-needs-person"
    value     = "1"
  }
}

resource "aws_cloudwatch_metric_alarm" "needs_person" {
  alarm_name          = "${var.name}-needs-person"
  alarm_description   = "unmoor met something that only a person can fix. Search the log ${aws_cloudwatch_log_group.this.name} for ERROR."
  namespace           = "unmoor"
  metric_name         = aws_cloudwatch_log_metric_filter.needs_person.metric_transformation[0].name
  statistic           = "Sum"
  period              = 300
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "notBreaching"
  alarm_actions       = var.alarm_actions
  ok_actions          = var.alarm_actions
  tags                = var.tags
}

resource "aws_cloudwatch_log_metric_filter" "sweeps" {
  name           = "${var.name}-sweeps"
  log_group_name = aws_cloudwatch_log_group.this.name
  pattern        = "{ $.msg = \"swept\" }"

  metric_transformation {
    namespace = "unmoor"
    name      = "${var.name}-sweeps"
    value     = "1"
  }
}

# An alarm on silence fires at once if it is made before the first sweep. So it
# comes with the end of dry-run, when there are sweeps to count and repairs to miss.
resource "aws_cloudwatch_metric_alarm" "sweeps_stopped" {
  count = var.dry_run ? 0 : 1

  alarm_name          = "${var.name}-sweeps-stopped"
  alarm_description   = "unmoor has finished no sweep for ${var.sweep_alarm_minutes} minutes, so it may be repairing nothing. Read the log ${aws_cloudwatch_log_group.this.name}."
  namespace           = "unmoor"
  metric_name         = aws_cloudwatch_log_metric_filter.sweeps.metric_transformation[0].name
  statistic           = "Sum"
  period              = var.sweep_alarm_minutes * 60
  evaluation_periods  = 1
  comparison_operator = "LessThanThreshold"
  threshold           = 1
  treat_missing_data  = "breaching"
  alarm_actions       = var.alarm_actions
  ok_actions          = var.alarm_actions
  tags                = var.tags
}
