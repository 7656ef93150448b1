operation_sources += files(
)
operation_kernels += {
}
