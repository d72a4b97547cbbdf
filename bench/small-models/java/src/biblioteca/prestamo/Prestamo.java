package biblioteca.prestamo;

public record Prestamo(long id, int dias) {}
