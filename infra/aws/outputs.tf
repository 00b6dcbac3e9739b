output "function_name" {
  description = "The Lambda function."
  value       = aws_lambda_function.this.function_name
}

output "role_arn" {
  description = "The function's role, which the cluster must know."
  value       = aws_iam_role.this.arn
}

output "log_group" {
  description = "Where the function logs its findings and repairs."
  value       = aws_cloudwatch_log_group.this.name
}

output "dead_letter_queue_url" {
  description = "The queue of events that could not be handled."
  value       = aws_sqs_queue.dead_letters.url
}
