operation_tests += {
}
