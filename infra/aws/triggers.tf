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
  rules = {
    machine-down = aws_cloudwatch_event_rule.machine_down
    sweep        = aws_cloudwatch_event_rule.sweep
  }

  # By then a sweep has seen whatever the event was about.
  max_event_age_seconds = 3600
}

resource "aws_lambda_permission" "rule" {
  for_each      = local.rules
  statement_id  = each.key
  function_name = aws_lambda_function.this.function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = each.value.arn
}

resource "aws_cloudwatch_event_target" "function" {
  for_each  = local.rules
  rule      = each.value.name
  target_id = "function"
  arn       = aws_lambda_function.this.arn

  retry_policy {
    maximum_event_age_in_seconds = local.max_event_age_seconds
    maximum_retry_attempts       = 20
  }

  dead_letter_config {
    arn = aws_sqs_queue.dead_letters.arn
  }

  depends_on = [aws_lambda_permission.rule]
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
