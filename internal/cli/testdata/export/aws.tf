
terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.46"
    }
  }
}

# LoadBalancer default/internal

resource "aws_security_group" "ballast-internal-eogqozjvopa6-i" {
  name        = "ballast-internal-eogqozjvopa6-i"
  description = "Admits the clients of one Ballast load balancer"
  region      = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqozjvopa6/LoadBalancer/default"
    "ballast-name"    = "internal"
  }
  vpc_id = "vpc-f0000000000000001"

  egress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 0
    protocol    = "-1"
    to_port     = 0
  }

  ingress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 8080
    protocol    = "tcp"
    to_port     = 8080
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb" "ballast-internal-eogqozjvopa6-i" {
  name                             = "ballast-internal-eogqozjvopa6-i"
  enable_cross_zone_load_balancing = true
  enable_deletion_protection       = false
  internal                         = true
  load_balancer_type               = "network"
  region                           = "us-east-1"
  security_groups                  = [aws_security_group.ballast-internal-eogqozjvopa6-i.id, aws_security_group.ballast-nodes-eogqgdn7hsrg.id]
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqozjvopa6/LoadBalancer/default"
    "ballast-name"    = "internal"
  }

  subnet_mapping {
    private_ipv4_address = "CHOSEN-IP"
    subnet_id            = "subnet-f000000000000000a"
  }

  subnet_mapping {
    subnet_id = "subnet-f000000000000000b"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group" "ballast-inte-eogqozjvopa6-it8080" {
  name                   = "ballast-inte-eogqozjvopa6-it8080"
  connection_termination = true
  deregistration_delay   = 150
  port                   = 8080
  preserve_client_ip     = false
  protocol               = "TCP"
  proxy_protocol_v2      = false
  region                 = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqozjvopa6/LoadBalancer/default"
    "ballast-name"    = "internal"
  }
  target_type = "instance"
  vpc_id      = "vpc-f0000000000000001"

  health_check {
    healthy_threshold   = 2
    interval            = 10
    matcher             = ""
    path                = ""
    port                = "traffic-port"
    protocol            = "TCP"
    timeout             = 5
    unhealthy_threshold = 2
  }

  stickiness {
    enabled = false
    type    = "source_ip"
  }

  depends_on = [
    aws_lb.ballast-internal-eogqozjvopa6-i,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-inte-eogqozjvopa6-it8080_i-f0000000000000001_8080" {
  port             = 8080
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-inte-eogqozjvopa6-it8080.arn
  target_id        = "i-f0000000000000001"

  depends_on = [
    aws_lb.ballast-internal-eogqozjvopa6-i,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_listener" "ballast-internal-eogqozjvopa6-i_8080" {
  load_balancer_arn = aws_lb.ballast-internal-eogqozjvopa6-i.arn
  port              = 8080
  protocol          = "TCP"
  region            = "us-east-1"
  tags = {
    "ballast-mark" = "1/eogqozjvopa6/LoadBalancer/default"
    "ballast-name" = "internal"
  }

  default_action {
    target_group_arn = aws_lb_target_group.ballast-inte-eogqozjvopa6-it8080.arn
    type             = "forward"
  }

  depends_on = [
    aws_lb_target_group_attachment.ballast-inte-eogqozjvopa6-it8080_i-f0000000000000001_8080,
    aws_security_group.ballast-internal-eogqozjvopa6-i,
    aws_security_group.ballast-nodes-eogqgdn7hsrg,
  ]
}

output "default_internal_address" {
  description = "The address of LoadBalancer default/internal"
  value       = aws_lb.ballast-internal-eogqozjvopa6-i.dns_name
}

# LoadBalancer default/plain

resource "aws_security_group" "ballast-plain-eogqwxg4eba3" {
  name        = "ballast-plain-eogqwxg4eba3"
  description = "Admits the clients of one Ballast load balancer"
  region      = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqwxg4eba3/LoadBalancer/default"
    "ballast-name"    = "plain"
  }
  vpc_id = "vpc-f0000000000000001"

  egress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 0
    protocol    = "-1"
    to_port     = 0
  }

  ingress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 5353
    protocol    = "udp"
    to_port     = 5353
  }

  ingress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 8080
    protocol    = "tcp"
    to_port     = 8080
  }

  ingress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 8090
    protocol    = "tcp"
    to_port     = 8090
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb" "ballast-plain-eogqwxg4eba3" {
  name                             = "ballast-plain-eogqwxg4eba3"
  enable_cross_zone_load_balancing = true
  enable_deletion_protection       = false
  internal                         = false
  load_balancer_type               = "network"
  region                           = "us-east-1"
  security_groups                  = [aws_security_group.ballast-nodes-eogqgdn7hsrg.id, aws_security_group.ballast-plain-eogqwxg4eba3.id]
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqwxg4eba3/LoadBalancer/default"
    "ballast-name"    = "plain"
  }

  subnet_mapping {
    subnet_id = "subnet-f000000000000000a"
  }

  subnet_mapping {
    subnet_id = "subnet-f000000000000000b"
  }

  subnet_mapping {
    subnet_id = "subnet-f000000000000000c"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group" "ballast-plain-eogqwxg4eba3-u5353" {
  name                   = "ballast-plain-eogqwxg4eba3-u5353"
  connection_termination = true
  deregistration_delay   = 150
  port                   = 5353
  protocol               = "UDP"
  proxy_protocol_v2      = false
  region                 = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqwxg4eba3/LoadBalancer/default"
    "ballast-name"    = "plain"
  }
  target_type = "instance"
  vpc_id      = "vpc-f0000000000000001"

  health_check {
    healthy_threshold   = 2
    interval            = 10
    matcher             = ""
    path                = ""
    port                = "8080"
    protocol            = "TCP"
    timeout             = 5
    unhealthy_threshold = 2
  }

  stickiness {
    enabled = true
    type    = "source_ip"
  }

  depends_on = [
    aws_lb.ballast-plain-eogqwxg4eba3,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-plain-eogqwxg4eba3-u5353_i-f0000000000000003_5353" {
  port             = 5353
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-plain-eogqwxg4eba3-u5353.arn
  target_id        = "i-f0000000000000003"

  depends_on = [
    aws_lb.ballast-plain-eogqwxg4eba3,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group" "ballast-plain-eogqwxg4eba3-t8080" {
  name                   = "ballast-plain-eogqwxg4eba3-t8080"
  connection_termination = true
  deregistration_delay   = 150
  port                   = 8080
  preserve_client_ip     = true
  protocol               = "TCP"
  proxy_protocol_v2      = false
  region                 = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqwxg4eba3/LoadBalancer/default"
    "ballast-name"    = "plain"
  }
  target_type = "instance"
  vpc_id      = "vpc-f0000000000000001"

  health_check {
    healthy_threshold   = 2
    interval            = 10
    matcher             = ""
    path                = ""
    port                = "traffic-port"
    protocol            = "TCP"
    timeout             = 5
    unhealthy_threshold = 2
  }

  stickiness {
    enabled = true
    type    = "source_ip"
  }

  depends_on = [
    aws_lb.ballast-plain-eogqwxg4eba3,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-plain-eogqwxg4eba3-t8080_i-f0000000000000003_8080" {
  port             = 8080
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-plain-eogqwxg4eba3-t8080.arn
  target_id        = "i-f0000000000000003"

  depends_on = [
    aws_lb.ballast-plain-eogqwxg4eba3,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group" "ballast-plain-eogqwxg4eba3-t8090" {
  name                   = "ballast-plain-eogqwxg4eba3-t8090"
  connection_termination = true
  deregistration_delay   = 150
  port                   = 8090
  preserve_client_ip     = true
  protocol               = "TCP"
  proxy_protocol_v2      = false
  region                 = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqwxg4eba3/LoadBalancer/default"
    "ballast-name"    = "plain"
  }
  target_type = "instance"
  vpc_id      = "vpc-f0000000000000001"

  health_check {
    healthy_threshold   = 2
    interval            = 10
    matcher             = ""
    path                = ""
    port                = "traffic-port"
    protocol            = "TCP"
    timeout             = 5
    unhealthy_threshold = 2
  }

  stickiness {
    enabled = true
    type    = "source_ip"
  }

  depends_on = [
    aws_lb.ballast-plain-eogqwxg4eba3,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-plain-eogqwxg4eba3-t8090_i-f0000000000000003_8090" {
  port             = 8090
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-plain-eogqwxg4eba3-t8090.arn
  target_id        = "i-f0000000000000003"

  depends_on = [
    aws_lb.ballast-plain-eogqwxg4eba3,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_listener" "ballast-plain-eogqwxg4eba3_5353" {
  load_balancer_arn = aws_lb.ballast-plain-eogqwxg4eba3.arn
  port              = 5353
  protocol          = "UDP"
  region            = "us-east-1"
  tags = {
    "ballast-mark" = "1/eogqwxg4eba3/LoadBalancer/default"
    "ballast-name" = "plain"
  }

  default_action {
    target_group_arn = aws_lb_target_group.ballast-plain-eogqwxg4eba3-u5353.arn
    type             = "forward"
  }

  depends_on = [
    aws_lb_target_group_attachment.ballast-plain-eogqwxg4eba3-u5353_i-f0000000000000003_5353,
    aws_security_group.ballast-nodes-eogqgdn7hsrg,
    aws_security_group.ballast-plain-eogqwxg4eba3,
  ]
}

resource "aws_lb_listener" "ballast-plain-eogqwxg4eba3_8080" {
  load_balancer_arn = aws_lb.ballast-plain-eogqwxg4eba3.arn
  port              = 8080
  protocol          = "TCP"
  region            = "us-east-1"
  tags = {
    "ballast-mark" = "1/eogqwxg4eba3/LoadBalancer/default"
    "ballast-name" = "plain"
  }

  default_action {
    target_group_arn = aws_lb_target_group.ballast-plain-eogqwxg4eba3-t8080.arn
    type             = "forward"
  }

  depends_on = [
    aws_lb_target_group_attachment.ballast-plain-eogqwxg4eba3-t8080_i-f0000000000000003_8080,
    aws_security_group.ballast-nodes-eogqgdn7hsrg,
    aws_security_group.ballast-plain-eogqwxg4eba3,
  ]
}

output "default_plain_address" {
  description = "The address of LoadBalancer default/plain"
  value       = aws_lb.ballast-plain-eogqwxg4eba3.dns_name
}

# LoadBalancer default/web

resource "aws_security_group" "ballast-web-eogqb2war4tl" {
  name        = "ballast-web-eogqb2war4tl"
  description = "Admits the clients of one Ballast load balancer"
  region      = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"    = "web"
    "ballast-record"  = "extras=restricted-yes"
    "ballast-tags-1"  = "c7ff6dcca8b22d"
    "stage"           = "test"
    "team"            = "edge"
  }
  vpc_id = "vpc-f0000000000000001"

  egress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 0
    protocol    = "-1"
    to_port     = 0
  }

  ingress {
    cidr_blocks = ["127.0.0.0/24", "127.7.0.0/24"]
    from_port   = 5353
    protocol    = "tcp"
    to_port     = 5353
  }

  ingress {
    cidr_blocks = ["127.0.0.0/24", "127.7.0.0/24"]
    from_port   = 5353
    protocol    = "udp"
    to_port     = 5353
  }

  ingress {
    cidr_blocks = ["127.0.0.0/24", "127.7.0.0/24"]
    from_port   = 8080
    protocol    = "tcp"
    to_port     = 8080
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_eip" "ballast-web-eogqb2war4tl-us-east-1a" {
  domain = "vpc"
  region = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"    = "web"
    "ballast-tags-1"  = "c7ff6dcca8b22d"
    "ballast-zone"    = "us-east-1a"
    "stage"           = "test"
    "team"            = "edge"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_eip" "ballast-web-eogqb2war4tl-us-east-1b" {
  domain = "vpc"
  region = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"    = "web"
    "ballast-tags-1"  = "c7ff6dcca8b22d"
    "ballast-zone"    = "us-east-1b"
    "stage"           = "test"
    "team"            = "edge"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_eip" "ballast-web-eogqb2war4tl-us-east-1c" {
  domain = "vpc"
  region = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"    = "web"
    "ballast-tags-1"  = "c7ff6dcca8b22d"
    "ballast-zone"    = "us-east-1c"
    "stage"           = "test"
    "team"            = "edge"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb" "ballast-web-eogqb2war4tl" {
  name                             = "ballast-web-eogqb2war4tl"
  enable_cross_zone_load_balancing = true
  enable_deletion_protection       = false
  internal                         = false
  load_balancer_type               = "network"
  region                           = "us-east-1"
  security_groups                  = [aws_security_group.ballast-nodes-eogqgdn7hsrg.id, aws_security_group.ballast-web-eogqb2war4tl.id]
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"    = "web"
    "ballast-tags-1"  = "c7ff6dcca8b22d"
    "stage"           = "test"
    "team"            = "edge"
  }

  subnet_mapping {
    allocation_id = aws_eip.ballast-web-eogqb2war4tl-us-east-1a.id
    subnet_id     = "subnet-f000000000000000a"
  }

  subnet_mapping {
    allocation_id = aws_eip.ballast-web-eogqb2war4tl-us-east-1b.id
    subnet_id     = "subnet-f000000000000000b"
  }

  subnet_mapping {
    allocation_id = aws_eip.ballast-web-eogqb2war4tl-us-east-1c.id
    subnet_id     = "subnet-f000000000000000c"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group" "ballast-web-eogqb2war4tl-b5353" {
  name                   = "ballast-web-eogqb2war4tl-b5353"
  connection_termination = true
  deregistration_delay   = 150
  port                   = 5353
  protocol               = "TCP_UDP"
  proxy_protocol_v2      = false
  region                 = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"    = "web"
    "ballast-tags-1"  = "c7ff6dcca8b22d"
    "stage"           = "test"
    "team"            = "edge"
  }
  target_type = "instance"
  vpc_id      = "vpc-f0000000000000001"

  health_check {
    healthy_threshold   = 2
    interval            = 10
    path                = "/healthz"
    port                = "9000"
    protocol            = "HTTP"
    timeout             = 5
    unhealthy_threshold = 2
  }

  stickiness {
    enabled = false
    type    = "source_ip"
  }

  depends_on = [
    aws_lb.ballast-web-eogqb2war4tl,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-web-eogqb2war4tl-b5353_i-f0000000000000001_5353" {
  port             = 5353
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-web-eogqb2war4tl-b5353.arn
  target_id        = "i-f0000000000000001"

  depends_on = [
    aws_lb.ballast-web-eogqb2war4tl,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-web-eogqb2war4tl-b5353_i-f0000000000000002_5353" {
  port             = 5353
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-web-eogqb2war4tl-b5353.arn
  target_id        = "i-f0000000000000002"

  depends_on = [
    aws_lb.ballast-web-eogqb2war4tl,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group" "ballast-web-eogqb2war4tl-t8080" {
  name                   = "ballast-web-eogqb2war4tl-t8080"
  connection_termination = true
  deregistration_delay   = 150
  port                   = 8081
  preserve_client_ip     = true
  protocol               = "TCP"
  proxy_protocol_v2      = false
  region                 = "us-east-1"
  tags = {
    "ballast-manager" = "terraform"
    "ballast-mark"    = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"    = "web"
    "ballast-tags-1"  = "c7ff6dcca8b22d"
    "stage"           = "test"
    "team"            = "edge"
  }
  target_type = "instance"
  vpc_id      = "vpc-f0000000000000001"

  health_check {
    healthy_threshold   = 2
    interval            = 10
    path                = "/healthz"
    port                = "9000"
    protocol            = "HTTP"
    timeout             = 5
    unhealthy_threshold = 2
  }

  stickiness {
    enabled = false
    type    = "source_ip"
  }

  depends_on = [
    aws_lb.ballast-web-eogqb2war4tl,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-web-eogqb2war4tl-t8080_i-f0000000000000001_8081" {
  port             = 8081
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-web-eogqb2war4tl-t8080.arn
  target_id        = "i-f0000000000000001"

  depends_on = [
    aws_lb.ballast-web-eogqb2war4tl,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_target_group_attachment" "ballast-web-eogqb2war4tl-t8080_i-f0000000000000002_8081" {
  port             = 8081
  region           = "us-east-1"
  target_group_arn = aws_lb_target_group.ballast-web-eogqb2war4tl-t8080.arn
  target_id        = "i-f0000000000000002"

  depends_on = [
    aws_lb.ballast-web-eogqb2war4tl,
  ]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_listener" "ballast-web-eogqb2war4tl_5353" {
  load_balancer_arn = aws_lb.ballast-web-eogqb2war4tl.arn
  port              = 5353
  protocol          = "TCP_UDP"
  region            = "us-east-1"
  tags = {
    "ballast-mark"   = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"   = "web"
    "ballast-tags-1" = "c7ff6dcca8b22d"
    "stage"          = "test"
    "team"           = "edge"
  }

  default_action {
    target_group_arn = aws_lb_target_group.ballast-web-eogqb2war4tl-b5353.arn
    type             = "forward"
  }

  depends_on = [
    aws_lb_target_group_attachment.ballast-web-eogqb2war4tl-b5353_i-f0000000000000001_5353,
    aws_lb_target_group_attachment.ballast-web-eogqb2war4tl-b5353_i-f0000000000000002_5353,
    aws_security_group.ballast-nodes-eogqgdn7hsrg,
    aws_security_group.ballast-web-eogqb2war4tl,
  ]
}

resource "aws_lb_listener" "ballast-web-eogqb2war4tl_8080" {
  load_balancer_arn = aws_lb.ballast-web-eogqb2war4tl.arn
  port              = 8080
  protocol          = "TCP"
  region            = "us-east-1"
  tags = {
    "ballast-mark"   = "1/eogqb2war4tl/LoadBalancer/default"
    "ballast-name"   = "web"
    "ballast-tags-1" = "c7ff6dcca8b22d"
    "stage"          = "test"
    "team"           = "edge"
  }

  default_action {
    target_group_arn = aws_lb_target_group.ballast-web-eogqb2war4tl-t8080.arn
    type             = "forward"
  }

  depends_on = [
    aws_lb_target_group_attachment.ballast-web-eogqb2war4tl-t8080_i-f0000000000000001_8081,
    aws_lb_target_group_attachment.ballast-web-eogqb2war4tl-t8080_i-f0000000000000002_8081,
    aws_security_group.ballast-nodes-eogqgdn7hsrg,
    aws_security_group.ballast-web-eogqb2war4tl,
  ]
}

output "default_web_address" {
  description = "The address of LoadBalancer default/web"
  value       = aws_lb.ballast-web-eogqb2war4tl.dns_name
}

# shared resources

resource "aws_security_group" "ballast-nodes-eogqgdn7hsrg" {
  name        = "ballast-nodes-eogqgdn7hsrg"
  description = "Lets the members admit the load balancers of one Ballast cluster"
  region      = "us-east-1"
  tags = {
    "ballast-mark" = "1/eogqgdn7hsrg/Shared/"
    "ballast-name" = "nodes"
  }
  vpc_id = "vpc-f0000000000000001"

  egress {
    cidr_blocks = ["0.0.0.0/0"]
    from_port   = 0
    protocol    = "-1"
    to_port     = 0
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "ballast-nodes-eogqgdn7hsrg_sg-f0000000000000001" {
  description              = "ballast: traffic and health checks from the load balancers"
  from_port                = 0
  protocol                 = "-1"
  region                   = "us-east-1"
  security_group_id        = "sg-f0000000000000001"
  source_security_group_id = aws_security_group.ballast-nodes-eogqgdn7hsrg.id
  to_port                  = 0
  type                     = "ingress"
}
