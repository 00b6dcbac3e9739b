resource "aws_cloudwatch_event_rule" "machine_down" {
  name        = "${var.name}-machine-down"
  description = "An instance has stopped or was terminated"
  tags        = var.tags

  event_pattern = jsonencode({
    "$or" = [
      {
        source      = ["aws.ec2"]
        detail-type = ["EC2 Instance State-change Notification"]
        detail      = { state = ["stopped", "terminated"] }
      },
      {
        source      = ["aws.autoscaling"]
        detail-type = ["EC2 Instance Terminate Successful"]
      },
    ]
  })
}

resource "aws_cloudwatch_event_rule" "sweep" {
  name                = "${var.name}-sweep"
  description         = "Look at the whole cluster"
  schedule_expression = var.schedule
  tags                = var.tags
}

locals {
  routes = {
    machine-down = { rule = aws_cloudwatch_event_rule.machine_down, target = aws_sqs_queue.events.arn }
    sweep        = { rule = aws_cloudwatch_event_rule.sweep, target = aws_lambda_function.this.arn }
  }

  events_queue_name = "${var.name}-events"
  events_queue_arn  = "${local.arn_prefix.sqs}:${local.events_queue_name}"

  # By then a sweep has seen whatever the event was about.
  max_event_age_seconds = 3600
}

# The rule matches every instance of the region, and each invocation reads the
# cluster's Nodes. The queue turns a burst of events into a few batches at a time.
resource "aws_sqs_queue" "events" {
  name                       = local.events_queue_name
  message_retention_seconds  = local.max_event_age_seconds
  visibility_timeout_seconds = local.timeout_seconds + 60
  sqs_managed_sse_enabled    = true
  tags                       = var.tags

  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead_letters.arn, maxReceiveCount = 4 })

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sqs:SendMessage"
      Principal = { Service = "events.amazonaws.com" }
      Resource  = local.events_queue_arn
      Condition = { ArnEquals = { "aws:SourceArn" = aws_cloudwatch_event_rule.machine_down.arn } }
    }]
  })
}

resource "aws_lambda_event_source_mapping" "events" {
  event_source_arn                   = aws_sqs_queue.events.arn
  function_name                      = aws_lambda_function.this.arn
  function_response_types            = ["ReportBatchItemFailures"]
  maximum_batching_window_in_seconds = var.batch_window_seconds
  batch_size                         = var.batch_window_seconds > 0 ? 200 : 10
  tags                               = var.tags

  scaling_config {
    maximum_concurrency = var.max_concurrency
  }
}

# Sweeps go straight to the function, so that no backlog of events delays them.
resource "aws_lambda_permission" "sweep" {
  statement_id  = "sweep"
  function_name = aws_lambda_function.this.function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.sweep.arn
}

moved {
  from = aws_lambda_permission.rule["sweep"]
  to   = aws_lambda_permission.sweep
}

resource "aws_cloudwatch_event_target" "function" {
  for_each  = local.routes
  rule      = each.value.rule.name
  target_id = "function"
  arn       = each.value.target

  retry_policy {
    maximum_event_age_in_seconds = local.max_event_age_seconds
    maximum_retry_attempts       = 20
  }

  dead_letter_config {
    arn = aws_sqs_queue.dead_letters.arn
  }

  depends_on = [aws_lambda_permission.sweep]
}

resource "aws_lambda_function_event_invoke_config" "this" {
  function_name                = aws_lambda_function.this.function_name
  maximum_retry_attempts       = 2
  maximum_event_age_in_seconds = local.max_event_age_seconds

  destination_config {
    on_failure {
      destination = aws_sqs_queue.dead_letters.arn
    }
  }
}
