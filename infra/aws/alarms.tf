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
      Condition = { ArnEquals = { "aws:SourceArn" = [for rule in local.rules : rule.arn] } }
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
